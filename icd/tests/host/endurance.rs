//! Long runs, which must give right results in memory that does not grow. Each is a process of its own. The full
//! lengths are ignored unless `--ignored` asks for them.

use crate::rig::*;
use crate::{call, create, query};
use libtest_mimic::Trial;
use std::process::Command;

/// The variable that tells this program to do one of the [`RUNS`].
pub const RUN: &str = "WEFT_TEST_ENDURANCE";

/// Does a share of a run, which it is given the number and the length of.
type Share = fn(&Rig, usize, usize);

const RUNS: [(&str, Share, usize); 4] = [
    ("endurance_of_calls_briefly", mixed_calls, 60_000),
    ("endurance_of_builds_briefly", build_cycles, 300),
    ("endurance_of_a_million_calls", mixed_calls, 1_000_000),
    ("endurance_of_10000_builds", build_cycles, 10_000),
];
const SHARES: usize = 10;
const THREADS: usize = 8;

pub fn trials() -> impl Iterator<Item = Trial> {
    RUNS.into_iter().map(|(name, ..)| {
        let run = move || {
            let mut command = Command::new(std::env::current_exe()?);
            // Blocks in glibc's caches would count as in use.
            command.env(RUN, name).env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
            assert!(command.status()?.success());
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!name.ends_with("briefly"))
    })
}

/// In KiB: what `malloc` has given out, and what is resident.
fn memory() -> [usize; 2] {
    let heap = unsafe { libc::mallinfo2() };
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    [(heap.uordblks + heap.hblkhd) >> 10, resident.trim_end_matches("kB").trim().parse().unwrap()]
}

pub fn run(name: &str) {
    let (_, share, length) = RUNS.into_iter().find(|run| run.0 == name).unwrap();
    let (rig, mappings) = (Rig::new(0), || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count());
    let samples = std::array::from_fn::<_, SHARES, _>(|number| {
        share(&rig, number, length / SHARES);
        let [heap, resident] = memory();
        [heap, resident, mappings()]
    });
    println!("{name}: KiB of heap, KiB resident and mappings after each tenth: {samples:?}");
    // Each worker thread takes some memory when it first gets work, which may be late.
    let workers = std::thread::available_parallelism().unwrap().get();
    let slack = [64 + 8 * workers, 4096 + 512 * workers, 32 + 4 * workers];
    // A backlog of commands raises what is resident for a while, but a leak never lets it fall back.
    let is_flat = |sample: &[usize; 3]| (0..3).all(|measure| sample[measure] <= samples[2][measure] + slack[measure]);
    assert!(samples[SHARES - 3..].iter().any(is_flat), "memory grows");
}

/// Every cycle has a source of its own, and every tenth a context of its own.
fn build_cycles(shared: &Rig, share: usize, cycles: usize) {
    for cycle in share * cycles..(share + 1) * cycles {
        let own = cycle.is_multiple_of(10).then(|| Rig::new(0));
        let (rig, amount) = (own.as_ref().unwrap_or(shared), cycle as i32);
        let kernel = rig.kernel(&format!(
            "constant int table[] = {{{amount}, 1}};
             kernel void k(global int *p, int n) {{ p[get_global_id(0)] += n + table[get_global_id(0) & 1]; }}"
        ));
        let buffer = rig.buffer(&[7; 64]);
        rig.add(kernel, buffer, 2, 64);
        call!(clReleaseKernel(kernel));
        assert_eq!(rig.read(buffer), [9 + amount, 10].repeat(32));
        call!(clReleaseMemObject(buffer));
    }
}

/// The threads share a context, a program, an in-order queue and a counter. Each checks a buffer against a model.
fn mixed_calls(rig: &Rig, share: usize, calls: usize) {
    let program = rig.program(&format!("{ADD} kernel void count(global int *p) {{ ++*p; }}"));
    assert_eq!(rig.build(program, ""), CL_SUCCESS);
    let counter = rig.buffer(&[0]);
    let (program_address, counter_address) = (program as usize, counter as usize);
    let work = move |thread: usize| {
        let mut caller = Caller::new(rig, program_address as _, counter_address as _, thread.is_multiple_of(2));
        let (mut random, mut made) = (fastrand::Rng::with_seed((share * THREADS + thread) as u64), 0);
        while made < calls / THREADS {
            made += caller.act(random.u8(..9), random.i32(0..1000));
        }
        caller.finish()
    };
    let counts = std::thread::scope(|scope| {
        std::array::from_fn::<_, THREADS, _>(|thread| scope.spawn(move || work(thread))).map(|it| it.join().unwrap())
    });
    assert_eq!(rig.read(counter), [counts.iter().sum::<i32>()]);
    call!(clReleaseMemObject(counter));
    call!(clReleaseProgram(program));
}

struct Caller<'a> {
    shared: &'a Rig,
    /// With the shared queue, or one of its own.
    rig: Rig,
    program: cl_program,
    count: cl_kernel,
    counted: i32,
    buffer: cl_mem,
    model: Vec<i32>,
}

impl<'a> Caller<'a> {
    fn new(shared: &'a Rig, program: cl_program, counter: cl_mem, shares_queue: bool) -> Self {
        call!(clRetainContext(shared.context));
        let queue = if shares_queue {
            call!(clRetainCommandQueue(shared.queue));
            shared.queue
        } else {
            create!(clCreateCommandQueue(shared.context, shared.device, CL_QUEUE_PROFILING_ENABLE))
        };
        let (count, model) = (create!(clCreateKernel(program, c"count".as_ptr())), vec![0; 1024]);
        set(count, 0, &counter);
        Self { shared, rig: Rig { queue, ..*shared }, program, count, counted: 0, buffer: shared.buffer(&model), model }
    }

    /// Returns the number of API calls that it made.
    fn act(&mut self, action: u8, value: i32) -> usize {
        let Self { rig, buffer, model, .. } = self;
        let (context, queue, bytes) = (rig.context, rig.queue, size_of_val(&model[..]));
        match action {
            0 => {
                let kernel = create!(clCreateKernel(self.program, c"k".as_ptr()));
                rig.add(kernel, *buffer, value, model.len());
                call!(clReleaseKernel(kernel));
                model.iter_mut().for_each(|item| *item += value);
                5
            }
            1 => {
                self.shared.launch(self.count, 1);
                self.counted += 1;
                1
            }
            2 => {
                assert_eq!(rig.read(*buffer), *model);
                2
            }
            3 => {
                let gate = create!(clCreateUserEvent(context));
                let stored = rig.store(*buffer, value, &[gate]);
                call!(clSetUserEventStatus(gate, CL_COMPLETE));
                call!(clWaitForEvents(1, &stored));
                assert_eq!(status(stored), CL_COMPLETE);
                [gate, stored].into_iter().for_each(|event| call!(clReleaseEvent(event)));
                model[0] = value;
                7
            }
            4 => {
                let copy = create!(clCreateBuffer(context, 0, bytes, null_mut()));
                call!(clEnqueueCopyBuffer(queue, *buffer, copy, 0, 0, bytes, 0, null(), null_mut()));
                call!(clReleaseMemObject(std::mem::replace(buffer, copy)));
                3
            }
            5 => {
                let access = CL_MAP_READ | CL_MAP_WRITE;
                let mapped = create!(clEnqueueMapBuffer(queue, *buffer, CL_TRUE, access, 4, 4, 0, null(), null_mut()));
                assert_eq!(unsafe { mapped.cast::<i32>().replace(value) }, std::mem::replace(&mut model[1], value));
                call!(clEnqueueUnmapMemObject(queue, *buffer, mapped, 0, null(), null_mut()));
                2
            }
            6 => {
                let region = [128usize, 128];
                let part = create!(clCreateSubBuffer(*buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
                call!(clReleaseEvent(rig.store(part, value, &[])));
                call!(clReleaseMemObject(part));
                model[32] = value;
                4
            }
            7 => {
                let memory = unsafe { clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0) };
                call!(clEnqueueReadBuffer(queue, *buffer, CL_FALSE, 0, bytes, memory, 0, null(), null_mut()));
                call!(clFinish(queue));
                assert_eq!(unsafe { std::slice::from_raw_parts(memory.cast::<i32>(), model.len()) }, model);
                unsafe { clSVMFree(context, memory) };
                4
            }
            _ => {
                assert_eq!(query!(usize, clGetMemObjectInfo(*buffer, CL_MEM_SIZE)), bytes);
                call!(clSetKernelArg(self.count, 1, 4, null()) => CL_INVALID_ARG_INDEX);
                2
            }
        }
    }

    fn finish(self) -> i32 {
        assert_eq!(self.rig.read(self.buffer), self.model);
        call!(clReleaseMemObject(self.buffer));
        call!(clReleaseKernel(self.count));
        self.counted
    }
}
