//! SVM and USM: who reaches them, and when they are taken from the host.

use crate::*;
use opencl_sys as khr;

pub const SCENARIOS: Scenarios = scenarios![
    usm_is_reached_through_pointers_in_memory: Portable,
    every_device_of_a_context_reaches_its_svm: Test("full lean"),
    mapped_svm_suits_system_calls: Portable,
    mapped_svm_suits_system_calls: Intel,
    a_launch_takes_only_the_shared_memory_that_it_names: Test("full"),
    a_launch_takes_only_the_shared_memory_that_it_names: IntelAs(intel::DISCRETE),
    a_kernel_claims_the_indirect_access_that_it_was_given: Test("full"),
    a_usm_pointer_may_have_any_value: Portable,
    a_usm_pointer_may_have_any_value: Intel,
];

const PAGE: usize = 4096;

/// It follows the two pointers that it finds at `p`.
const FOLLOW: &str = "kernel void k(global ulong *p) { int i = get_global_id(0); ((global int *)p[1])[i] = ((global int *)p[0])[i] + i; }";

fn on_host(rig: &Rig, size: usize) -> *mut c_void {
    let allocate = rig.extension::<khr::clHostMemAllocINTEL_t>(c"clHostMemAllocINTEL").unwrap();
    create!(allocate(rig.context, null(), size, 0))
}

fn on_device(rig: &Rig, size: usize) -> *mut c_void {
    let allocate = rig.extension::<khr::clDeviceMemAllocINTEL_t>(c"clDeviceMemAllocINTEL").unwrap();
    create!(allocate(rig.context, rig.device, null(), size, 0))
}

/// Zeros, which the host has just written.
fn shared(rig: &Rig, size: usize) -> *mut c_void {
    let allocate = rig.extension::<khr::clSharedMemAllocINTEL_t>(c"clSharedMemAllocINTEL").unwrap();
    let memory = create!(allocate(rig.context, rig.device, null(), size, 0));
    unsafe { memory.write_bytes(0, size) };
    memory
}

fn set_usm(rig: &Rig, kernel: cl_kernel, index: u32, pointer: *const c_void) {
    let set = rig.extension::<khr::clSetKernelArgMemPointerINTEL_t>(c"clSetKernelArgMemPointerINTEL").unwrap();
    call!(set(kernel, index, pointer));
}

fn set_exec_info<T>(kernel: cl_kernel, name: u32, values: &[T]) {
    call!(clSetKernelExecInfo(kernel, name, size_of_val(values), values.as_ptr().cast()));
}

fn run(rig: &Rig, kernel: cl_kernel, items: usize) {
    rig.launch(kernel, items);
    call!(clFinish(rig.queue));
}

/// Whether the system can read the memory, which it cannot while a driver has its pages protected.
fn is_with_host(memory: *const c_void) -> bool {
    let (_reader, writer) = std::io::pipe().unwrap();
    unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), memory, 4) == 4 }
}

fn usm_is_reached_through_pointers_in_memory() {
    let rig = gpu(0);
    let fill = rig.extension::<khr::clEnqueueMemFillINTEL_t>(c"clEnqueueMemFillINTEL").unwrap();
    let (table, input, output) = (on_host(&rig, 16), on_device(&rig, 256), shared(&rig, 256));
    unsafe { table.cast::<[*mut c_void; 2]>().write([input, output]) };
    let (value, mut own) = (20, [0; 4]);
    for (to, size) in [(input, 256), (own.as_mut_ptr().cast(), 16)] {
        call!(fill(rig.queue, to, (&raw const value).cast(), 4, size, 0, null(), null_mut()));
    }
    let kernel = rig.kernel(FOLLOW);
    set_usm(&rig, kernel, 0, table);
    set_exec_info(kernel, khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &[input, output]);
    run(&rig, kernel, 64);
    assert!(unsafe { output.cast::<[i32; 64]>().read() }.into_iter().eq(20..84) && own == [20; 4]);
}

fn every_device_of_a_context_reaches_its_svm() {
    let rigs = rigs(&devices_of(CL_DEVICE_TYPE_ALL), 0);
    let (kernel, svm) = (rigs[0].kernel(ADD), unsafe { clSVMAlloc(rigs[0].context, 0, 4, 0) });
    unsafe { svm.cast::<i32>().write(0) };
    call!(clSetKernelArgSVMPointer(kernel, 0, svm));
    set(kernel, 1, &1);
    rigs.iter().for_each(|rig| run(rig, kernel, 1));
    assert_eq!(unsafe { svm.cast::<i32>().read() }, 3);
}

fn mapped_svm_suits_system_calls() {
    let rig = gpu(0);
    let (kernel, svm) = (rig.kernel(ADD), unsafe { clSVMAlloc(rig.context, 0, 2 * PAGE, 0) });
    call!(clSetKernelArgSVMPointer(kernel, 0, svm));
    set(kernel, 1, &1);
    run(&rig, kernel, 64);
    let second_page = svm.wrapping_add(PAGE);
    call!(clEnqueueSVMMap(rig.queue, CL_TRUE, CL_MAP_READ, second_page, PAGE, 0, null(), null_mut()));
    assert!(is_with_host(second_page));
    // A kernel may use the part that is not mapped.
    run(&rig, kernel, 64);
    assert!(is_with_host(second_page));
}

fn a_launch_takes_only_the_shared_memory_that_it_names() {
    let rig = gpu(0);
    let all @ [table, listed, other] = [(); 3].map(|()| shared(&rig, PAGE));
    let kernel = rig.kernel(FOLLOW);
    set_usm(&rig, kernel, 0, table);
    let left_to_host = || {
        all.iter().for_each(|memory| unsafe { memory.cast::<[*mut c_void; 2]>().write_volatile([table; 2]) });
        run(&rig, kernel, 1);
        [table, listed, other].map(|memory| is_with_host(memory))
    };
    assert_eq!(left_to_host(), [false, true, true]);
    set_exec_info(kernel, khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &[listed.wrapping_add(8), null_mut()]);
    // With no GPU behind it, Intel's driver cannot make one allocation resident.
    assert_eq!(left_to_host(), [false, false, !intel::runs_nothing()]);
    set_exec_info(kernel, khr::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, &[CL_TRUE]);
    assert_eq!(left_to_host(), [false; 3]);
    set_exec_info(kernel, khr::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, &[CL_FALSE]);
    set_exec_info::<usize>(kernel, khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &[]);
    assert_eq!(left_to_host(), [false, true, true]);
}

fn a_kernel_claims_the_indirect_access_that_it_was_given() {
    let rig = gpu(0);
    let claim = |name: u32, value: &[u8]| {
        let kernel = rig.kernel("kernel void k() {}");
        set_exec_info(kernel, name, value);
        run(&rig, kernel, 1);
        journal().into_iter().filter(|entry| entry.starts_with("indirect") || entry.starts_with("resident")).collect()
    };
    let listing = |pointer: *mut c_void| (pointer as usize).to_ne_bytes();
    let svm = unsafe { clSVMAlloc(rig.context, 0, 4, 0) };
    let cases: [(u32, &[u8], &[&str]); 8] = [
        (khr::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, &CL_FALSE.to_ne_bytes(), &[]),
        (khr::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, &CL_TRUE.to_ne_bytes(), &["indirect host"]),
        (khr::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, &CL_TRUE.to_ne_bytes(), &["indirect device"]),
        (khr::CL_KERNEL_EXEC_INFO_SVM_PTRS, &listing(svm), &["indirect host"]),
        (khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &listing(on_host(&rig, 4)), &["indirect host"]),
        (khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &listing(on_device(&rig, 4)), &["indirect device"]),
        (khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &listing(shared(&rig, 4)), &["resident 4"]),
        (khr::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &listing(std::ptr::without_provenance_mut(8)), &[]),
    ];
    for (name, value, expected) in cases {
        let claimed: Vec<String> = claim(name, value);
        assert_eq!(claimed, expected, "{name:#x}");
    }
}

fn a_usm_pointer_may_have_any_value() {
    let rig = gpu(0);
    let kernel = rig.kernel(
        "typedef struct { long scale, bias; } Line;
        kernel void other() {}
        __attribute__((reqd_work_group_size(1, 1, 1)))
        kernel void k(global long *out, global long *any, Line line, global long *end) {
            local long shared;
            shared = (long)any * line.scale + line.bias;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[0] = shared;
            out[1] = end[-1];
        }",
    );
    let (out, array) = (on_host(&rig, 16), on_host(&rig, 1 << 16));
    let end = array.wrapping_add(1 << 16);
    unsafe { end.cast::<i64>().sub(1).write(7) };
    set_usm(&rig, kernel, 0, out);
    set_usm(&rig, kernel, 1, std::ptr::without_provenance(0x1230));
    set(kernel, 2, &[16i64, 5]);
    set_usm(&rig, kernel, 3, end);
    run(&rig, kernel, 1);
    assert!(intel::runs_nothing() || unsafe { out.cast::<[i64; 2]>().read() } == [0x12305, 7]);

    // SVM has no such rule.
    call!(clSetKernelArgSVMPointer(kernel, 1, std::ptr::without_provenance(0x1230)));
    let has_system_svm = query!(u64, clGetDeviceInfo(rig.device, CL_DEVICE_SVM_CAPABILITIES)) & 4 != 0;
    let expected = if has_system_svm { CL_SUCCESS } else { CL_INVALID_OPERATION };
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &1, null(), 0, null(), null_mut()) => expected);
}
