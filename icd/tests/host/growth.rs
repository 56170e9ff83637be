//! Costs that must grow no faster than the job.
//!
//! Each scenario runs at two sizes under Valgrind, which counts the instructions of the calling thread. Unlike a time,
//! that does not depend on what else the machine is doing.

use crate::portable::Graph;
use crate::rig::*;
use crate::{call, create};
use libtest_mimic::Trial;
use std::process::Command;

/// The variable that tells this program to run one of the [`SCENARIOS`].
pub const SCENARIO: &str = "WEFT_TEST_GROWTH";

/// Does a job of some size, and passes the part whose cost matters to [`counted`].
type Scenario = fn(usize);

const SCENARIOS: [(&str, Scenario); 5] = [
    ("frees_are_linear_behind_waiting_commands", frees_behind_waiting_commands),
    ("queues_with_pending_work_are_linear", queues_with_pending_work),
    ("finishes_are_linear_behind_busy_workers", finishes_behind_busy_workers),
    ("live_maps_are_linear", live_maps),
    ("updates_of_a_command_buffer_are_linear", updates_of_a_command_buffer),
];
const SIZES: [usize; 2] = [500, 4000];

pub fn trials() -> impl Iterator<Item = Trial> {
    SCENARIOS.into_iter().map(|(name, _)| {
        Trial::test(name, move || {
            let folder = tempfile::tempdir()?;
            let output = Command::new("valgrind")
                .args([
                    "--tool=callgrind",
                    "--toggle-collect=counted",
                    "--dump-after=counted",
                    "--callgrind-out-file=counts",
                ])
                .arg(std::env::current_exe()?)
                .current_dir(&folder)
                .env(SCENARIO, name)
                .output()
                .map_err(|error| format!("cannot run valgrind: {error}"))?;
            assert!(output.status.success(), "{output:?}");
            let [small, large] = [0, 1].map(|run| {
                let counts = std::fs::read_to_string(folder.path().join(format!("counts.{}", run + 1))).unwrap();
                let total = counts.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
                total.parse::<usize>().unwrap() / SIZES[run]
            });
            assert!(small > 0 && large < small * 3 / 2, "instructions for each item grow from {small} to {large}");
            Ok(())
        })
    })
}

pub fn run(name: &str) {
    let (_, scenario) = SCENARIOS.into_iter().find(|scenario| scenario.0 == name).unwrap();
    SIZES.into_iter().for_each(scenario);
}

/// Valgrind counts what runs inside the function of this name.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted(work: &mut dyn FnMut()) {
    work();
    // A tail call would leave the function early.
    std::hint::black_box(());
}

fn frees_behind_waiting_commands(size: usize) {
    let rig = Rig::new(OUT_OF_ORDER);
    let (buffer, gate) = (rig.buffer(&[0]), create!(clCreateUserEvent(rig.context)));
    counted(&mut || {
        for _ in 0..size {
            rig.store(buffer, 1, &[gate]);
            unsafe { clSVMFree(rig.context, clSVMAlloc(rig.context, 0, 64, 0)) };
        }
    });
}

fn queues_with_pending_work(size: usize) {
    let rig = Rig::new(0);
    let gate = create!(clCreateUserEvent(rig.context));
    counted(&mut || {
        for _ in 0..size {
            let queue = create!(clCreateCommandQueue(rig.context, rig.device, 0));
            call!(clEnqueueMarkerWithWaitList(queue, 1, &gate, null_mut()));
            unsafe { clSVMFree(rig.context, clSVMAlloc(rig.context, 0, 64, 0)) };
        }
    });
}

/// With every worker held up, each `clFinish` must find its own queue's job among all the others, the last first.
fn finishes_behind_busy_workers(size: usize) {
    let rig = Rig::new(0);
    let queues = Vec::from_iter((0..size).map(|_| create!(clCreateCommandQueue(rig.context, rig.device, 0))));
    rig.with_workers_held_up(|| {
        queues.iter().for_each(|&queue| native(queue, || {}));
        counted(&mut || queues.iter().rev().for_each(|&queue| call!(clFinish(queue))));
    });
}

fn live_maps(size: usize) {
    let rig = Rig::new(0);
    let (queue, buffer) = (rig.queue, rig.buffer(&vec![0; size]));
    let map = |at| create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, at, 1, 0, null(), null_mut()));
    let maps = Vec::from_iter((0..size).map(map));
    // Neither the oldest nor the newest comes first.
    let scattered = Vec::from_iter((0..size).map(|index| maps[index * 193 % size]));
    counted(&mut || {
        scattered.iter().for_each(|&map| call!(clEnqueueUnmapMemObject(queue, buffer, map, 0, null(), null_mut())));
    });
}

fn updates_of_a_command_buffer(size: usize) {
    let rig = Rig::new(0);
    let (graph, kernel) = (Graph::new(&rig, &[rig.queue]), rig.kernel(ADD));
    set(kernel, 0, &rig.buffer(&[0; 64]));
    let commands = Vec::from_iter((0..size).map(|_| graph.launch(null_mut(), kernel, &[]).1));
    graph.finalize();
    counted(&mut || commands.iter().for_each(|&command| assert_eq!(graph.update(command, 1, 4), CL_SUCCESS)));
}
