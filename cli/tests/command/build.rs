//! `weftcl build`.

use crate::sandbox::*;

const SOURCE: &str = r#"#include "scale.h"
kernel void plain(global float *p) {
    p[get_global_id(1) * 1024 + get_global_id(0)] *= SCALE;
}
kernel void lookup(global float *p, global const int *index, global const float *table) {
    float x = table[index[get_global_id(0)]];
    while (x > 1) x = native_sqrt(x * x * x + 1) / (x * x + 2) * x - 1;
    p[get_global_id(0)] = x;
}
kernel void locked(global int *lock) {
    while (atomic_xchg(lock, 1));
    atomic_xchg(lock, 0);
}
kernel void pixels(read_only image2d_t image, sampler_t sampler, global float4 *p, local int *unused) {
    p[get_global_id(0)] = read_imagef(image, sampler, (float2)(get_global_id(0), 0));
}
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("my kernels/é.cl", format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")));
    sandbox.write("my kernels/scale.h", "#ifndef SCALE\n#define SCALE 2\n#endif\n");
    sandbox
}

fn build(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.weftcl(&["build", "my kernels/é.cl"]).args(flags).succeeds().out
}

#[test]
fn the_report_goes_by_source_line_for_source_and_spirv_alike() {
    let sandbox = sandbox();
    let report = build(&sandbox, &[]);
    let kernels: Vec<_> = report.split("\n\n").collect();
    assert_has(kernels[0], &["kernel plain", "global [1024, 1024], local [16, 16]", "lanes along dimension 0"]);
    assert_has(kernels[1], &["my kernels/é.cl:6: float x = table[", "load is a gather", "work-items diverge: loop"]);
    assert_has(kernels[2], &["runs as scalar code, since a loop may wait for another work-item"]);
    assert_has(kernels[3], &["kernel pixels", "runs as"]);
    build(&sandbox, &["--emit", "spirv", "-o", "k.spv"]);
    assert_eq!(sandbox.weftcl(&["build", "k.spv"]).succeeds().out, report);
}

#[test]
fn each_stage_can_be_shown() {
    let sandbox = sandbox();
    let show =
        |stage| build(&sandbox, &["--kernel", "plain", "--options", "-D SCALE=7", "--global", "64", "--emit", stage]);
    assert_has(&show("preprocessed"), &["] *= 7 ;\n"]);
    assert_has(&show("ir"), &["; kernel plain", "global [64]", "function @plain", "7.0:f32\n"]);
    assert_eq!(show("ir").matches("function @").count(), 1);
    assert_has(&show("vector-ir"), &["7.0:f32x"]);
    if cfg!(target_arch = "x86_64") {
        assert_has(&show("asm"), &["mulps", "ret"]);
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = sandbox();
    sandbox.write("bad.cl", "kernel void k() {\n  \u{1b}oops;\n}");
    sandbox.write("cut.spv", b"\x03\x02\x23\x07\0");
    for (arguments, cause) in [
        (&["bad.cl"][..], "bad.cl:2:3: error"),
        (&["cut.spv"], "invalid SPIR-V"),
        (&["gone.cl"], "cannot read gone.cl"),
        (&["my kernels/é.cl", "--options", "-oops"], "unknown option \"-oops\""),
        (&["my kernels/é.cl", "--kernel", "absent"], "has no kernel"),
        (&["my kernels/é.cl", "--local", "100,100"], "is not 1 to 4096 work-items"),
        (&["my kernels/é.cl", "-o", "./my kernels/é.cl"], "would replace the input"),
    ] {
        let Printed { out, err } = sandbox.weftcl(&["build"]).args(arguments).ends_with(Some(1));
        assert_has(&err, &[cause]);
        assert!(out.is_empty() && !err.contains('\u{1b}'));
    }
}

#[test]
fn input_past_a_limit_is_refused_within_a_cap_on_memory() {
    let sandbox = Sandbox::new();
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (source, limit) in [
        (format!("#define M0 x\n{doubling}M40"), "limit of"),
        (format!("constant int x = {}", "(".repeat(1 << 20)), "limit of 2048 levels"),
        ("#include __FILE__\n#include __FILE__".into(), "limit of 200 levels"),
        (format!("/*{}*/\n#include __FILE__", " ".repeat(1 << 20)), "limit of 64 MiB"),
    ] {
        sandbox.write("k.cl", source);
        let mut capped = sandbox.command("sh");
        capped.args(["-c", "ulimit -v 1048576; exec \"$0\" build k.cl"]).arg(BINARIES.join("weftcl"));
        assert_has(&capped.ends_with(Some(1)).err, &[limit]);
    }
}

#[test]
fn the_optimized_ir_keeps_what_the_source_said() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "kernel void k(global float8 *v, global uchar *u, global atomic_int *count) {
            size_t i = get_global_id(0);
            float8 x = v[i];
            v[i] = exp(x.s76543210) * x;
            u[i] = add_sat(u[i], (uchar)9);
            atomic_fetch_add_explicit(count, 1, memory_order_release, memory_scope_work_group);
        }",
    );
    let show = |stage| sandbox.weftcl(&["build", "k.cl", "--options=-cl-std=CL3.0", "--emit", stage]).succeeds().out;
    let typed = ["f32x8 = load.global.align32", "f32x8 = call_each", "f32x8 = fmul", "i8 = uadd_sat"];
    assert_has(&show("ir"), &typed);
    assert_has(&show("ir"), &["atomic.add.global.release.work_group"]);
    let scalar = show("scalar-ir");
    assert!(scalar.contains("load.global.u8") && !scalar.contains("f32x8") && !scalar.contains("i8"), "{scalar}");
}
