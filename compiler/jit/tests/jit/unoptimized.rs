//! What `-cl-opt-disable` gets.

use crate::rig::*;

fn rig(script: &str) -> Rig {
    let mut rig = Rig::new(script);
    rig.options.unoptimized = true;
    rig
}

#[test]
fn work_items_run_one_at_a_time_between_barriers() {
    // Each reads what the one before it wrote, which lanes in lockstep would not see.
    let chain = "a[i + 1] = a[i] + 1;";
    for body in [chain.to_owned(), format!("a[i + 1] = 0; barrier(CLK_GLOBAL_MEM_FENCE); {chain}")] {
        let kernel = rig("").kernel(&format!("kernel void k(global int *a) {{ int i = get_global_id(0); {body} }}"));
        let mut memory = [0; 65];
        let launch = run(&kernel, &line(64, 32), &[buffer(&mut memory)]);
        assert!(memory.into_iter().eq(0..65) && !has_vectors(&launch));
    }
}

#[test]
fn a_sub_group_still_runs_together() {
    let kernel = rig("").kernel("kernel void k(global uint *a) { a[get_global_id(0)] = sub_group_reduce_add(1); }");
    let mut memory = [0; 64];
    run(&kernel, &line(64, 32), &[buffer(&mut memory)]);
    assert_eq!(memory, [kernel.sub_group_size(); 64]);
}

#[test]
fn one_variant_serves_every_launch_however_hot() {
    for rig in [rig(""), rig("specialized")] {
        let kernel = rig.kernel(
            "kernel void k(global int *a, int n) {
                 for (int i = get_global_id(0); i < n; i += get_global_size(0)) a[i] = get_local_id(0);
             }",
        );
        for (global, local) in [(64, 8), (64, 8), (4096, 16), (5, 2)] {
            let launch = run(&kernel, &line(global, local), &[buffer(&mut [0; 64]), value(&64)]);
            assert_eq!(launch.traits(), ["any groups", "plain", "scalar code"]);
            launch.record(took(HOUR));
        }
        assert_eq!((run_background(), rig.journal.variants()), (0, 1));
    }
}
