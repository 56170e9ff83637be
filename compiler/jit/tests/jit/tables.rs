//! When a thread fills the tables of work that is the same in every work-group, and when it keeps them.

use crate::rig::*;
use std::ops::Range;

const LOOKUP: &str = "kernel void k(global float *out, constant float *table) {
    out[get_global_id(0)] = table[get_local_id(0) * get_local_id(0) % 7];
}";

fn run_groups(launch: &Launch, groups: Range<u64>, worker: &mut WorkerMemory) {
    // SAFETY: each test's memory outlives its launches, and has room for what the kernel touches.
    unsafe { launch.run(groups, worker) }.unwrap();
}

/// Changing constant memory during a run is not allowed, and so shows whether it is read again.
#[test]
fn tables_last_for_one_run() {
    let kernel = Rig::new("off").kernel(LOOKUP);
    let (mut out, mut table) = ([0f32; 32], [1f32; 7]);
    let launch = kernel.prepare(&line(32, 16), &[buffer(&mut out), buffer(&mut table)]).unwrap();
    let worker = &mut WorkerMemory::default();
    run_groups(&launch, 0..1, worker);
    std::hint::black_box(&mut table).fill(2.0);
    run_groups(&launch, 1..2, worker);
    assert_eq!(out, [1.0; 32]);

    // SAFETY: the buffers are alive.
    unsafe { launch.finish() };
    run_groups(&launch, 0..2, worker);
    assert_eq!(out, [2.0; 32]);
}

#[test]
fn launches_that_share_a_thread_do_not_share_tables() {
    let kernel = Rig::new("off").kernel(LOOKUP);
    let (mut outs, mut tables) = ([[0f32; 32]; 2], [[1f32; 7], [2f32; 7]]);
    let launches =
        [0, 1].map(|at| kernel.prepare(&line(32, 16), &[buffer(&mut outs[at]), buffer(&mut tables[at])]).unwrap());
    let worker = &mut WorkerMemory::default();
    for group in 0..2 {
        launches.iter().for_each(|launch| run_groups(launch, group..group + 1, worker));
    }
    assert_eq!(outs, [[1.0; 32], [2.0; 32]]);
}

#[test]
fn a_launch_of_one_group_gets_code_without_tables() {
    let (mut out, mut table) = ([0f32; 32], [1f32; 7]);
    let arguments = [buffer(&mut out), buffer(&mut table)];
    let rig = Rig::showing("off", "plan");
    let kernel = rig.kernel(LOOKUP);
    let has_table = || rig.journal.shown.lock().unwrap().contains("comes from a table");
    run(&kernel, &line(16, 16), &arguments);
    assert!(!has_table());
    run(&kernel, &line(32, 16), &arguments);
    assert!(has_table());

    // Other kernels are not compiled twice for it.
    let rig = Rig::new("off");
    let kernel = rig.kernel("kernel void k(global float *out, global float *in) { out[get_local_id(0)] += *in; }");
    run(&kernel, &line(16, 16), &arguments);
    run(&kernel, &line(32, 16), &arguments);
    assert_eq!(rig.journal.variants(), 1);
}
