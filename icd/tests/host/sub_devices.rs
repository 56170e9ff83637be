//! Where sub-devices run, and where memory goes, on made-up machines. These are scenarios for [`crate::guest`].

use crate::affinity::cpus_of_this_thread;
use crate::rig::*;
use crate::{call, create, query, tests};
use std::{env, fs};

pub const SCENARIOS_FOR_TWO_CPUS: crate::Tests = tests![
    a_device_is_divided_by_node_and_then_by_cache,
    a_sub_device_keeps_to_its_cpus,
    a_sub_devices_threads_end_with_its_queues,
    a_sub_devices_worker_may_wait_for_its_queue,
    on_one_node_memory_is_touched_by_its_maker_and_recycled,
    on_two_nodes_memory_is_touched_where_it_will_be_used,
];

const BY_AFFINITY: isize = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as isize;
const EQUALLY: isize = CL_DEVICE_PARTITION_EQUALLY as isize;
const NUMA: u64 = CL_DEVICE_AFFINITY_DOMAIN_NUMA;
const NEXT: u64 = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;

/// Four threads on two of the real CPUs, which share the third level of cache and not the second.
struct Machine {
    cpus: [usize; 2],
    _description: tempfile::TempDir,
    root: Rig,
}

impl Machine {
    /// `nodes` has the node of each CPU.
    fn new(nodes: [usize; 2]) -> Self {
        let (cpus, folder) = (*cpus_of_this_thread().first_chunk().unwrap(), tempfile::tempdir().unwrap());
        crate::affinity::confine_this_thread(&cpus);
        let append = |name: String, text: String| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let before = fs::read_to_string(&path).map_or(String::new(), |before| before + ",");
            fs::write(path, before + &text).unwrap();
        };
        append("node/online".into(), "0-1".into());
        for (cpu, node) in cpus.into_iter().zip(nodes) {
            append(format!("node/node{node}/cpulist"), cpu.to_string());
            for (index, sharers) in [cpu.to_string(), format!("{},{}", cpus[0], cpus[1])].into_iter().enumerate() {
                for (name, text) in
                    [("level", (index + 2).to_string()), ("type", "Unified".into()), ("shared_cpu_list", sharers)]
                {
                    append(format!("cpu/cpu{cpu}/cache/index{index}/{name}"), text);
                }
            }
        }
        unsafe { env::set_var("WEFT_TEST_TOPOLOGY", folder.path()) };
        unsafe { env::set_var("WEFT_THREADS", "4") };
        Self { cpus, _description: folder, root: Rig::new(0) }
    }

    /// Each sub-device, in a context of its own.
    fn divide(&self, scheme: isize, value: u64) -> Vec<Rig> {
        let (mut devices, mut count, properties) = ([null_mut(); 4], 0, [scheme, value as isize, 0]);
        call!(clCreateSubDevices(self.root.device, properties.as_ptr(), 4, devices.as_mut_ptr(), &mut count));
        let rig = |&device: &cl_device_id| {
            let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
            Rig { device, context, queue: create!(clCreateCommandQueue(context, device, 0)), ..self.root }
        };
        devices[..count as usize].iter().map(rig).collect()
    }
}

fn domains(rig: &Rig) -> u64 {
    query!(u64, clGetDeviceInfo(rig.device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN))
}

/// This thread waits for the command, so it would run that itself if it might.
fn cpus_of_a_command(rig: &Rig) -> Vec<usize> {
    let mut cpus = Vec::new();
    native(rig.queue, || cpus = cpus_of_this_thread());
    call!(clFinish(rig.queue));
    cpus
}

fn a_device_is_divided_by_node_and_then_by_cache() {
    let machine = Machine::new([1, 0]);
    let [first, second] = machine.cpus;
    assert_eq!(domains(&machine.root), NUMA | CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE | NEXT);
    for (asked, chosen, cpus) in [
        (NEXT, NUMA, [second, first]),
        (CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, [first, second]),
    ] {
        let parts = machine.divide(BY_AFFINITY, asked);
        assert_eq!(Vec::from_iter(parts.iter().map(cpus_of_a_command)), cpus.map(|cpu| [cpu]));
        let made_by = query!([isize; 3], clGetDeviceInfo(parts[0].device, CL_DEVICE_PARTITION_TYPE));
        assert_eq!((made_by, parts[0].compute_units(), domains(&parts[0])), ([BY_AFFINITY, chosen as isize, 0], 2, 0));
    }
    let shared = [BY_AFFINITY, CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE as isize, 0];
    call!(clCreateSubDevices(machine.root.device, shared.as_ptr(), 0, null_mut(), &mut 0) => CL_INVALID_VALUE);
}

fn a_sub_device_keeps_to_its_cpus() {
    const ITEMS: usize = 1 << 20;
    let machine = Machine::new([0, 1]);
    let halves = machine.divide(EQUALLY, 2);
    for (rig, cpus) in halves.iter().zip(machine.cpus.chunks(1)).chain([(&machine.root, &machine.cpus[..])]) {
        let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![1; ITEMS]));
        for _ in 0..10 {
            rig.add(kernel, buffer, 1, ITEMS);
            assert_eq!(cpus_of_a_command(rig), cpus);
        }
        assert!(rig.read(buffer) == vec![11; ITEMS]);
    }
    assert_eq!(cpus_of_this_thread(), machine.cpus);
}

fn a_sub_devices_threads_end_with_its_queues() {
    let threads = || fs::read_dir("/proc/self/task").unwrap().count();
    let (machine, before) = (Machine::new([0, 0]), threads());
    let quarters = machine.divide(EQUALLY, 1);
    quarters.iter().for_each(|rig| drop(cpus_of_a_command(rig)));
    assert!(threads() > before);
    drop(quarters);
    while threads() > before {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

fn a_sub_devices_worker_may_wait_for_its_queue() {
    let machine = Machine::new([0, 0]);
    let single = machine.divide(EQUALLY, 1).remove(0);
    let (other, mut cpus) = (single.beside(single.device, 0), Vec::new());
    native(single.queue, || cpus = cpus_of_a_command(&other));
    call!(clFinish(single.queue));
    assert_eq!(cpus, machine.cpus[..1]);
}

/// Whether this thread is the first to touch the pages of a buffer that it makes from host memory, and whether those of a
/// buffer that it makes after releasing that one have been touched already.
fn touches_and_recycles(rig: &Rig) -> (bool, bool) {
    const PAGES: i64 = 4096;
    // Each fault must be for one page.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) }, 0);
    let size = (PAGES * unsafe { libc::sysconf(libc::_SC_PAGESIZE) }) as usize;
    let faults_most_pages = |work: &mut dyn FnMut()| {
        let faults = || {
            let mut usage = unsafe { std::mem::zeroed() };
            assert_eq!(unsafe { libc::getrusage(libc::RUSAGE_THREAD, &mut usage) }, 0);
            usage.ru_minflt
        };
        let before = faults();
        work();
        faults() - before > PAGES / 2
    };
    let (values, mut buffer) = (Vec::from_iter(0..size as i32 / 4), null_mut());
    let touches = faults_most_pages(&mut || buffer = rig.buffer(&values));
    assert!(rig.read(buffer) == values);
    call!(clReleaseMemObject(buffer));
    let next = create!(clCreateBuffer(rig.context, 0, size, null_mut()));
    let mapped = create!(clEnqueueMapBuffer(rig.queue, next, CL_TRUE, CL_MAP_WRITE, 0, size, 0, null(), null_mut()));
    (touches, !faults_most_pages(&mut || unsafe { mapped.write_bytes(1, size) }))
}

fn on_one_node_memory_is_touched_by_its_maker_and_recycled() {
    assert_eq!(touches_and_recycles(&Machine::new([0, 0]).divide(EQUALLY, 2)[0]), (true, true));
}

fn on_two_nodes_memory_is_touched_where_it_will_be_used() {
    let machine = Machine::new([0, 1]);
    assert_eq!(touches_and_recycles(&machine.root), (false, true));
    assert_eq!(touches_and_recycles(&machine.divide(BY_AFFINITY, NUMA)[1]), (false, false));
}
