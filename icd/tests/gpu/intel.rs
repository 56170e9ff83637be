//! Intel's driver, told to imitate a GPU. It compiles kernels and takes commands, but runs nothing.

use crate::*;
use std::ffi::OsString;

pub const SCENARIOS: Scenarios = scenarios![clinfo_lists_the_device: Intel, every_kind_of_command_is_taken: Intel];

/// Tiger Lake.
pub const INTEGRATED: &str = "tgllp";
/// It has memory of its own, and shared memory migrates to that with real page faults.
pub const DISCRETE: &str = "dg1";

/// Whether this scenario is on Intel's driver, where only statuses can be checked.
pub fn runs_nothing() -> bool {
    env::var_os("ProductFamilyOverride").is_some()
}

pub fn environment(product: &str) -> [(&'static str, OsString); 4] {
    [
        ("LD_LIBRARY_PATH", weft_test_gpu::installed("intel-gpu/usr/lib/x86_64-linux-gnu").into()),
        ("NEOReadDebugKeys", "1".into()),
        ("SetCommandStreamReceiver", "1".into()),
        ("ProductFamilyOverride", product.into()),
    ]
}

fn clinfo_lists_the_device() {
    let output = Command::new("clinfo").arg("--raw").output().unwrap();
    let listing = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && listing.contains("Weft GPU (Intel") && !listing.contains(": error "),
        "{listing}"
    );
}

fn every_kind_of_command_is_taken() {
    let rig = gpu(CL_QUEUE_PROFILING_ENABLE);
    let buffer = rig.buffer(&[0; 64]);
    let kernel = rig.kernel(
        "typedef struct { int scale; char bias; } Line;
        global int calls;
        __attribute__((intel_reqd_sub_group_size(16)))
        kernel void k(global atomic_int *p, local float *tile, Line line, constant int *absent) {
            tile[get_local_id(0)] = sin((float)get_global_id(0)) * line.scale + line.bias;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_fetch_add(p, sub_group_reduce_add((int)tile[0]) + work_group_all(!absent) + calls++);
            calls += to_global((float *)tile) != 0;
        }",
    );
    set(kernel, 0, &buffer);
    call!(clSetKernelArg(kernel, 1, 256, null()));
    set(kernel, 2, &[1, 2]);
    set(kernel, 3, &0usize);
    let (_, replay) = order::record(&rig, buffer);
    let events = [launch_after(&rig, kernel, &[]), rig.store(buffer, 1, &[]), replay(), replay()];
    call!(clWaitForEvents(4, events.as_ptr()));
    memory::draw(&rig);
    rig.add(rig.kernel(devices::AWKWARD), buffer, 1, 1);
    rig.add(devices::assembled_kernel(&rig, include_str!("later.spvasm")), buffer, 1, 1);

    // The second build loads the native binary, and the launch needs a variant.
    let [_, kernel] = [(); 2].map(|()| rig.kernel("kernel void k(global int *p) { *p = get_work_dim(); }"));
    set(kernel, 0, &buffer);
    call!(clEnqueueNDRangeKernel(
        rig.queue,
        kernel,
        2,
        [3, 0].as_ptr(),
        [1, 1].as_ptr(),
        null(),
        0,
        null(),
        null_mut()
    ));
    call!(clFinish(rig.queue));
}
