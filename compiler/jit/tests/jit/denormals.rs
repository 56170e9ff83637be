//! Under `-cl-denorms-are-zero`, an operation gives the same bits whether the compiler folds it or the CPU runs it.

use crate::rig::*;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

/// `x` is from memory, and `p` and `q` are arguments, so a specialized variant knows them. `U` is the other float type.
const EXPRESSIONS: &[&str] = &[
    "x * p",
    "x / p",
    "p / x",
    "x + p",
    "x - p",
    "-x * p",
    "fma(x, p, -0.0f)",
    "fma(x, p, q)",
    "fma(p, q, x)",
    "p * q",
    "p / q",
    "p + q",
    "p - q",
    "fma(p, p, q)",
    "sqrt(q)",
    "floor(-q)",
    "ceil(q)",
    "rint(q)",
    "fabs(-q)",
    "p < q",
    "q == 0",
    "q > 0 ? x : p",
    "x < p ? x : p",
    "x * p < q ? x : q",
    "x < q ? (p > 0 ? x : p) : q",
    "fmin(x, p)",
    "fmax(p, q)",
    "min(x, q)",
    "max(q, x)",
    "clamp(x, -p, p)",
    "sign(q)",
    "copysign(q, x)",
    "(U)q",
    "(U)x * (U)p",
    "-(U)x * (U)p",
    "(U)x < (U)q",
    "p > 0 ? -(U)x : (U)p",
    "(int)(q * 0x1p100f * 0x1p40f)",
    "fmod(x, q)",
    "ldexp(q, 30)",
    "exp(-q)",
    "hypot(x, q)",
    "nextafter(q, p)",
    "tgamma(q)",
];

/// With a barrier, since the code on each side of one is simplified again.
fn source(ty: &str, other: &str) -> String {
    let store = |(row, expression)| format!("out[{row} * 16 + i] = {expression};\n");
    format!(
        "typedef {ty} T; typedef {other} U;
         kernel void k(global T *out, global const T *in, T p, T q) {{
             int i = get_global_id(0);
             barrier(CLK_LOCAL_MEM_FENCE);
             T x = in[i];
             {}
         }}",
        EXPRESSIONS.iter().enumerate().map(store).collect::<String>()
    )
}

/// `tiny` is the smallest normal number, and `narrow` converts without a change of value.
fn check<T: bytemuck::Pod + Into<f64>>(ty: &str, other: &str, tiny: f64, narrow: fn(f64) -> T) {
    let script = "champion,specialized:lose,plain+specialized:lose,plain:lose";
    let inputs = [tiny / 4.0, -tiny / 4.0, tiny, -tiny, 0.0, -0.0, 1.0, 1e-39].map(narrow);
    let almost_one = 1.0 - f64::from(f32::EPSILON) / 2.0;
    let pairs =
        [(1.0, tiny / 2.0), (-0.0, -tiny / 2.0), (0.0, tiny), (almost_one, tiny), (tiny * 1.5, tiny), (2.0, 1e-39)];
    for isa in Isa::usable() {
        let mut rig = Rig::new(script);
        rig.host.isa = Isa::named(isa).unwrap();
        rig.options.flush_denormals = true;
        let flushes = rig.host.isa.vector_bytes() >= 32;
        // The others run the same code as without the option.
        for &(p, q) in &pairs[..if flushes { pairs.len() } else { 1 }] {
            let kernel = rig.kernel(&source(ty, other));
            let results = [(); 4].map(|()| {
                let (mut out, mut input) = (vec![narrow(0.0); 16 * EXPRESSIONS.len()], inputs.repeat(2));
                run(
                    &kernel,
                    &line(16, 16),
                    &[buffer(&mut out), buffer(&mut input), value(&narrow(p)), value(&narrow(q))],
                );
                let bits = |number: f64| (!number.is_nan()).then(|| number.to_bits());
                out.into_iter().map(Into::into).map(bits).collect::<Vec<_>>()
            });
            for (row, expression) in EXPRESSIONS.iter().enumerate() {
                let rows = results.each_ref().map(|all| &all[16 * row..][..16]);
                assert!(rows.iter().all(|own| *own == rows[0]), "{expression} on {isa}, p {p:e}, q {q:e}: {rows:x?}");
            }
            if p == 1.0 {
                assert_eq!(results[0][0] == Some(0), flushes, "{isa}");
            }
        }
    }
}

#[test]
fn every_variant_flushes_floats_alike() {
    check("float", "double", f32::MIN_POSITIVE.into(), |number| number as f32);
}

#[test]
fn every_variant_flushes_doubles_alike() {
    check("double", "float", f64::MIN_POSITIVE, |number| number);
}

/// Computes a denormal whenever the compiler calls it.
#[derive(Default)]
struct Probe(Mutex<Vec<u32>>);

impl VariantObserver for Probe {}

impl Observer for Probe {
    /// Wanting a stage rules out the cache.
    fn wants(&self, stage: &str) -> bool {
        stage == "scalar"
    }

    fn show(&self, _: std::fmt::Arguments<'_>) {}

    fn worked(&self, _: &str, _: &str, _: Duration) {
        self.0.lock().unwrap().push((black_box(f32::MIN_POSITIVE) / 2.0).to_bits());
    }
}

#[test]
fn the_compiler_itself_never_flushes() {
    let (mut rig, probe) = (Rig::new("specialized"), &*Box::leak(Box::<Probe>::default()));
    rig.host.observer = probe;
    rig.options.flush_denormals = true;
    let hosts_mode = builtins::FloatMode::flushing();
    run(&rig.kernel("kernel void k(global int *a, int n) { *a = n; }"), &line(1, 1), &[buffer(&mut [0]), value(&1)]);
    drop(hosts_mode);
    assert_eq!(*probe.0.lock().unwrap(), [0x0040_0000; 4]);
}
