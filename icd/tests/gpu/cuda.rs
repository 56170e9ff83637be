//! What is particular to NVIDIA's GPUs: finding them, sharing the process, staging, faults and hot kernels.

use crate::*;
use opencl_sys as khr;

pub const SCENARIOS: Scenarios = scenarios![
    the_driver_starts_only_when_it_is_needed: Cuda(""),
    the_log_says_that_there_is_no_device: Cuda("devices=0"),
    the_log_says_that_the_driver_is_old: Cuda("version=11080"),
    the_log_says_that_the_card_is_old: Cuda("capability=61"),
    a_setting_picks_the_devices: Cuda(""),
    a_card_tells_where_it_is: Cuda(""),
    a_thread_keeps_its_own_context: AnyCuda,
    transfers_of_any_size_keep_their_order: AnyCuda,
    a_range_may_need_several_grids: AnyCuda,
    arguments_may_be_misaligned: AnyCuda,
    hot_kernels_follow_their_arguments: AnyCuda,
    hot_kernels_follow_their_ranges: AnyCuda,
    hot_kernels_reach_all_of_a_large_buffer: AnyCuda,
    a_write_that_has_returned_is_seen_everywhere: AnyCuda,
    launches_without_events_keep_their_order_and_their_memory: AnyCuda,
    a_launch_without_an_event_is_refused_alone: Cuda("refuse=5"),
    a_hot_kernel_is_compiled_again_off_the_queue: Cuda(""),
    machine_code_is_cached: Cuda(""),
    output_that_does_not_fit_is_dropped: AnyCuda,
    a_kernel_that_stops_fails_only_its_dependents: AnyCuda,
    a_wild_access_loses_the_device: AnyCuda,
    managed_memory_is_never_oversubscribed: Cuda("memory=8"),
];

fn the_driver_starts_only_when_it_is_needed() {
    let rig = Rig::new(0);
    rig.add(rig.kernel(ADD), rig.buffer(&[1; 4]), 2, 4);
    call!(clFinish(rig.queue));
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libweft_test_cuda"));
    assert_eq!(text!(clGetDeviceInfo(devices_of(CL_DEVICE_TYPE_GPU)[0], CL_DEVICE_NAME)), "Weft GPU (Stand-in)");
    assert_eq!(journal(), ["start"]);
    gpu(0);
    assert_eq!(journal(), ["context"]);
}

fn expect_no_gpu(reason: &str) {
    assert_eq!(devices_of(CL_DEVICE_TYPE_ALL), devices_of(CL_DEVICE_TYPE_CPU));
    expect_in_log(reason);
}

fn the_log_says_that_there_is_no_device() {
    expect_no_gpu("there is no CUDA device: cuInit returned CUDA_ERROR_NO_DEVICE");
}

fn the_log_says_that_the_driver_is_old() {
    expect_no_gpu("the driver has CUDA 11.8, and Weft needs 12.1");
}

fn the_log_says_that_the_card_is_old() {
    expect_no_gpu("Stand-in has compute capability 6.1, and Weft needs 7.0");
}

fn a_setting_picks_the_devices() {
    unsafe { env::set_var("WEFT_DEVICES", "cuda, tpu") };
    assert!(devices_of(CL_DEVICE_TYPE_CPU).is_empty());
    assert_eq!(devices_of(CL_DEVICE_TYPE_DEFAULT), devices_of(CL_DEVICE_TYPE_GPU));
    assert_eq!(devices_of(CL_DEVICE_TYPE_ALL).len(), 1);
    expect_in_log("WEFT_DEVICES has \"tpu\"");
}

fn a_card_tells_where_it_is() {
    let device = gpu(0).device;
    assert_eq!(query!([u32; 4], clGetDeviceInfo(device, khr::CL_DEVICE_PCI_BUS_INFO_KHR)), [1, 2, 3, 0]);
    assert_eq!(query!([u8; 16], clGetDeviceInfo(device, khr::CL_DEVICE_UUID)), *b"Weft's CUDA test");
}

fn current_context() -> usize {
    let (library, mut context) = (unsafe { libloading::Library::new("libcuda.so.1") }.unwrap(), 1);
    assert_eq!(
        unsafe { library.get::<unsafe extern "C" fn(&mut usize) -> u32>(b"cuCtxGetCurrent").unwrap()(&mut context) },
        0
    );
    context
}

fn a_thread_keeps_its_own_context() {
    extern "C" fn report(_: cl_event, _: cl_int, data: *mut c_void) {
        send(data, current_context());
    }
    let (rig, (data, contexts)) = (gpu(0), channel::<usize>());
    let (kernel, buffer, gate) = (rig.kernel(ADD), rig.buffer(&[1; 64]), order::hold(&rig));
    rig.add(kernel, buffer, 1, 64);
    call!(clSetEventCallback(launch_after(&rig, kernel, &[]), CL_COMPLETE, Some(report), data));
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(buffer), [3; 64]);
    assert_eq!([current_context(), contexts.recv().unwrap()], [0; 2]);
}

/// Each passes through the host's memory twice, with no wait in between.
fn transfers_of_any_size_keep_their_order() {
    let rig = gpu(0);
    for count in [1, 16 << 10, (16 << 10) + 1, 300_001, 3_000_001] {
        let (input, mut between): (Vec<i32>, _) = ((0..count).collect(), vec![0; count as usize]);
        let [first, second] = [(); 2].map(|()| create!(clCreateBuffer(rig.context, 0, 4 * input.len(), null_mut())));
        let (size, from, through) = (4 * input.len(), input.as_ptr().cast(), between.as_mut_ptr().cast());
        call!(clEnqueueWriteBuffer(rig.queue, first, CL_FALSE, 0, size, from, 0, null(), null_mut()));
        call!(clEnqueueReadBuffer(rig.queue, first, CL_FALSE, 0, size, through, 0, null(), null_mut()));
        call!(clEnqueueWriteBuffer(rig.queue, second, CL_FALSE, 0, size, through, 0, null(), null_mut()));
        assert!(rig.read(second) == input, "{count}");
    }
}

fn a_range_may_need_several_grids() {
    let (rig, global, local, offset) = (gpu(0), [3, 2 * 65_536 + 1], [2, 2], [7, 1 << 40]);
    let kernel = rig.kernel(
        "kernel void k(global int *p) {
            bool is_whole = get_num_groups(1) == 65537 && get_global_id(1) >> 40 == 1;
            p[get_global_linear_id()] += is_whole * (get_group_id(1) * 100 + get_local_size(1) * 10 + get_local_size(0));
        }",
    );
    let buffer = rig.buffer(&vec![0; global[0] * global[1]]);
    set(kernel, 0, &buffer);
    let [offset, sizes, local] = [&offset, &global, &local].map(|pair: &[usize; 2]| pair.as_ptr());
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 2, offset, sizes, local, 0, null(), null_mut()));
    let last = global[1] as i32 - 1;
    let expected =
        (0..=last).flat_map(|y| [2, 2, 1].map(|width| y / 2 * 100 + if y == last { 10 } else { 20 } + width));
    assert!(rig.read(buffer).into_iter().eq(expected));
}

/// The first launch gets code with 16-byte accesses, which the second must not meet.
fn arguments_may_be_misaligned() {
    let rig = gpu(0);
    let kernel = rig.kernel("kernel void k(global int *p) { vstore4(vload4(0, p) + 1, 0, p); }");
    let svm = unsafe { clSVMAlloc(rig.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 20, 0) }.cast::<[i32; 5]>();
    unsafe { svm.write([0; 5]) };
    for offset in [0, 4] {
        call!(clSetKernelArgSVMPointer(kernel, 0, svm.wrapping_byte_add(offset).cast()));
        rig.launch(kernel, 1);
    }
    call!(clFinish(rig.queue));
    assert_eq!(unsafe { svm.read() }, [1, 2, 2, 2, 1]);
}

const RELOAD: &str = "kernel void k(global int *to, int n, global int *from) { to[0] = from[0] + n; to[1] = from[0]; }";

fn hot_kernels_follow_their_arguments() {
    unsafe { env::set_var("WEFT_TUNER", "specialized") };
    let rig = gpu(0);
    let (kernel, to, from) = (rig.kernel(RELOAD), rig.buffer(&[0; 2]), rig.buffer(&[5]));
    for (source, amount, expected) in [(from, 1, [6, 5]), (from, 1, [6, 5]), (to, 1, [7, 7]), (from, 2, [7, 5])] {
        set(kernel, 2, &source);
        rig.add(kernel, to, amount, 1);
        assert_eq!(rig.read(to), expected);
    }
}

/// Each has work that neighbouring rows or slices share, and something that keeps them apart.
const NEIGHBOURS: [&str; 7] = [
    "if (y > 1 && y < h - 3) p[at] = a[at - 32] + 2 * a[at - 16] + 3 * a[at] + 5 * a[at + 16] + 7 * a[at + 48];",
    "int s = 0; for (int k = 0; k < 300; k++) s += a[k % 7 * 16 + x] * a[y + k] * a[k + x]; if (y != 5) p[at] = s;",
    "int s = 0; for (int k = 0; k < 300; k++) if (k + z > 2) s += a[k + y] * a[k + x] + z; p[at] = s;",
    "int k = 0; for (int v = y; v < a[k + x] * a[k]; v += 900) k++; p[at] = k;",
    "for (int k = 0; k < 300; k++) { p[at] += a[k + x] * a[k]; if (k > y) break; }",
    "for (int k = -2; k < 3; k++) p[at] += a[clamp(y + k, 0, h - 1) * 16 + x] * (k + 5);",
    "for (int d = 0; d < 3; d++) p[at] = p[at] * 31 + get_local_id(d) + 3 * get_group_id(d) + 5 * get_num_groups(d);",
];

fn hot_kernels_follow_their_ranges() {
    unsafe { env::set_var("WEFT_TUNER", "specialized") };
    let input: Vec<i32> = (0..2048).map(|index| index * index % 101).collect();
    for body in NEIGHBOURS {
        let [expected, found] = [Rig::new(0), gpu(0)].map(|rig| {
            let kernel = rig.kernel(&format!(
                "kernel void k(global int *p, global int *a) {{
                    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), h = get_global_size(1);
                    int at = (z * h + y) * 16 + x;
                    {body}
                }}"
            ));
            set(kernel, 1, &rig.buffer(&input));
            [[16, 12, 4], [16, 18, 2]].map(|global: [usize; 3]| {
                let (output, local) = (rig.buffer(&[1; 1024]), [4, 3, 2]);
                set(kernel, 0, &output);
                let [global, local] = [&global, &local].map(|sizes| sizes.as_ptr());
                call!(clEnqueueNDRangeKernel(rig.queue, kernel, 3, null(), global, local, 0, null(), null_mut()));
                rig.read(output)
            })
        });
        assert!(found == expected, "{body}");
    }
}

/// The first launch gets code with 32-bit offsets, which the second must not meet.
fn hot_kernels_reach_all_of_a_large_buffer() {
    unsafe { env::set_var("WEFT_TUNER", "specialized") };
    let rig = gpu(0);
    let kernel = rig.kernel("kernel void k(global int *p, global int *at) { int i = *at; p[i] = 3; p[i + 1] = 4; }");
    for index in [2, 600 << 20] {
        let (offset, mut found) = (4 * index as usize, [0; 2]);
        let buffer = create!(clCreateBuffer(rig.context, 0, offset + 8, null_mut()));
        set(kernel, 0, &buffer);
        set(kernel, 1, &rig.buffer(&[index]));
        rig.launch(kernel, 1);
        let to = found.as_mut_ptr().cast();
        call!(clEnqueueReadBuffer(rig.queue, buffer, CL_TRUE, offset, 8, to, 0, null(), null_mut()));
        assert_eq!(found, [3, 4]);
    }
}

fn a_write_that_has_returned_is_seen_everywhere() {
    let device = gpu(0).device;
    let [writer, other, cpu] = &rigs(&[device, device, devices_of(CL_DEVICE_TYPE_CPU)[0]], 0)[..] else {
        unreachable!()
    };
    let kernel = writer.kernel(ADD);
    for (round, count) in (0..90).zip([1, 20_000].into_iter().cycle()) {
        let buffer = create!(clCreateBuffer(writer.context, 0, 4 * count, null_mut()));
        let write = |rig: &Rig, value: i32| {
            let mut values = vec![value; count];
            let from = values.as_ptr().cast();
            call!(clEnqueueWriteBuffer(rig.queue, buffer, CL_TRUE, 0, 4 * count, from, 0, null(), null_mut()));
            std::hint::black_box(&mut values).fill(-1);
        };
        write(other, -2);
        write(writer, round);
        let reader = [writer, other, cpu][round as usize % 3];
        let added = round / 6 % 2;
        (0..added).for_each(|_| reader.add(kernel, buffer, 1, 1));
        let found = reader.read(buffer);
        assert_eq!([found[0], found[count - 1]], [round + added, round + if count == 1 { added } else { 0 }]);
    }
}

fn scramble(rig: &Rig, kernel: cl_kernel, buffer: cl_mem, steps: std::ops::RangeInclusive<i32>) {
    steps.for_each(|step| rig.add(kernel, buffer, step, 64));
}

/// Most become parts of the job before them, which has to keep their buffers.
fn launches_without_events_keep_their_order_and_their_memory() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(order::SCRAMBLE), rig.buffer(&[0; 64]));
    for first in (0..1500).step_by(100) {
        let brief = rig.buffer(&[0; 64]);
        scramble(&rig, kernel, brief, 1..=1);
        call!(clFinish(rig.queue));
        scramble(&rig, kernel, buffer, first..=first + 99);
        scramble(&rig, kernel, brief, 2..=2);
        call!(clReleaseMemObject(brief));
        assert_eq!(rig.read(rig.buffer(&[7; 64])), [7; 64]);
    }
    assert_eq!(rig.read(buffer), [order::scrambled(0..1500); 64]);
}

fn a_launch_without_an_event_is_refused_alone() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(order::SCRAMBLE), rig.buffer(&[0; 64]));
    scramble(&rig, kernel, buffer, 1..=1);
    call!(clFinish(rig.queue));
    scramble(&rig, kernel, buffer, 2..=8);
    call!(clFinish(rig.queue) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert_eq!(rig.read(buffer), [order::scrambled([1, 2, 3, 4, 6, 7, 8]); 64]);
    expect_in_log("cuLaunchKernelEx returned CUDA_ERROR_OUT_OF_MEMORY");
}

fn compiles() -> usize {
    journal().iter().filter(|&entry| entry == "compile").count()
}

fn a_hot_kernel_is_compiled_again_off_the_queue() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&[0]));
    (0..255).for_each(|_| rig.add(kernel, buffer, 1, 1));
    assert_eq!((rig.read(buffer)[0], compiles()), (255, 1));
    rig.launch(kernel, 1);
    while !fs::read_to_string("journal").unwrap().contains("compile") {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    (0..100).for_each(|_| rig.add(kernel, buffer, 1, 1));
    rig.add(kernel, buffer, 1000, 1);
    assert_eq!((rig.read(buffer)[0], compiles()), (1356, 1));
}

fn machine_code_is_cached() {
    let rig = gpu(0);
    let buffer = rig.buffer(&[0]);
    for expected in [(1, 1), (2, 0)] {
        rig.add(rig.kernel(ADD), buffer, 1, 1);
        assert_eq!((rig.read(buffer)[0], compiles()), expected);
    }
}

fn output_that_does_not_fit_is_dropped() {
    order::capture_output();
    let (rig, items) = (gpu(0), 100_000);
    let kernel = rig.kernel(r#"kernel void k(global int *p, int n) { atomic_sub(p, printf("%s%d\n", "n=", n)); }"#);
    let refused = rig.buffer(&[0]);
    rig.add(kernel, refused, 7, items);
    let (refused, lines) = (rig.read(refused)[0] as usize, take("output"));
    assert!(refused > 0 && lines.len() + refused == items && lines.iter().all(|line| line == "n=7"));
}

fn a_kernel_that_stops_fails_only_its_dependents() {
    let rig = gpu(0);
    let (add, buffer) = (rig.kernel(ADD), rig.buffer(&[0; 64]));
    let stop = rig.kernel("kernel void k(global int *p) { if (p[get_global_id(0)] == 1) __builtin_unreachable(); }");
    set(stop, 0, &buffer);
    rig.add(add, buffer, 1, 64);
    let stopped = launch_after(&rig, stop, &[]);
    let events = [stopped, launch_after(&rig, add, &[stopped]), launch_after(&rig, add, &[])];
    assert_eq!(rig.read(buffer), [2; 64]);
    assert_eq!(events.map(status), [CL_OUT_OF_RESOURCES, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_COMPLETE]);
    expect_in_log("a work-item stopped at code that was declared unreachable");
}

fn a_wild_access_loses_the_device() {
    let rig = gpu(0);
    let kernel = rig.kernel(ADD);
    set(kernel, 0, &null::<c_void>());
    set(kernel, 1, &1);
    let event = launch_after(&rig, kernel, &[]);
    call!(clWaitForEvents(1, &event) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!(status(event), CL_OUT_OF_RESOURCES);
    rig.add(kernel, rig.buffer(&[0]), 1, 1);
    call!(clFinish(rig.queue) => CL_OUT_OF_RESOURCES);
    expect_in_log("returned CUDA_ERROR_ILLEGAL_ADDRESS");
}

fn managed_memory_is_never_oversubscribed() {
    let rig = gpu(0);
    let allocate = || unsafe { clSVMAlloc(rig.context, 0, 5 << 20, 0) };
    let first = allocate();
    assert!(!first.is_null() && allocate().is_null());
    unsafe { clSVMFree(rig.context, first) };
    assert!(!allocate().is_null());
    expect_in_log("more bytes of managed memory would exceed");
}
