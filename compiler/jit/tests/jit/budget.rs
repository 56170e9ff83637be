//! A kernel whose code would pass the budget gets plain code, or an error.

use crate::rig::*;

/// Has divergent loops, a callee, and code that several barriers reach, so that each stage has a place to stop at.
fn source() -> String {
    let step = "for (int j = i % 3; j > 0; j--) x = x * 3 + a[64 + x % 64]; if (n > 0) barrier(CLK_LOCAL_MEM_FENCE);";
    format!(
        "__attribute__((noinline)) uint mix(uint x) {{ {} return x; }}
         kernel void k(global uint *a, int n) {{ uint i = get_global_id(0), x = i; {} a[i] = mix(x); }}",
        "x = x * x + 1;".repeat(120),
        step.repeat(4)
    )
}

fn launch(optimized: usize, plain: usize) -> Result<Box<Launch>, Error> {
    let mut rig = Rig::new("");
    rig.host.budget = Budget { optimized, plain };
    let mut memory = [5u32; 128];
    let launch = execute(rig.kernel(&source()).prepare(&line(64, 64), &[buffer(&mut memory), value(&1)])?);
    let expected = |i: u32| {
        let x = (0..4 * (i % 3)).fold(i, |x, _| x * 3 + 5);
        (0..120).fold(x, |x, _| x.wrapping_mul(x).wrapping_add(1))
    };
    assert!(memory[..64].iter().copied().eq((0..64).map(expected)));
    Ok(launch)
}

#[test]
fn the_compiler_gives_up_cleanly_wherever_the_budget_ends() {
    let is_plain = |optimized| {
        let launch = launch(optimized, 1 << 20).unwrap();
        assert_eq!(has(&launch, "plain"), !has_vectors(&launch), "{optimized}");
        has(&launch, "plain")
    };
    let outcomes: Vec<bool> = (0..40).map(|step| is_plain(step * step * 5)).collect();
    assert!(outcomes[0] && !outcomes[39] && outcomes.is_sorted_by(|smaller, larger| smaller >= larger), "{outcomes:?}");
}

#[test]
fn a_kernel_that_is_too_large_for_plain_code_is_refused_by_name() {
    let message = launch(100, 200).err().unwrap().to_string();
    assert!(message.starts_with("k needs over 200 instructions") && message.contains("memory budget"), "{message}");
}

#[test]
fn private_memory_past_a_gibibyte_is_refused() {
    let source = "kernel void k(global int *a) { int own[1 << 28]; own[a[0]] = 1; a[0] = own[a[1]]; }";
    let error = Rig::new("").kernel(source).prepare(&line(1, 1), &[buffer(&mut [0; 2])]).err().unwrap();
    assert!(error.to_string().contains("private and local memory, and the limit is 1073741824"), "{error}");
}
