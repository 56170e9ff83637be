//! Finding devices, what they advertise, and building for them.

use crate::*;
use opencl_sys as khr;

pub const SCENARIOS: Scenarios = scenarios![
    the_cpu_alone_does_not_start_level_zero: Test("full"),
    a_loader_without_a_gpu_leaves_the_cpu: Test(""),
    a_loader_without_a_gpu_leaves_the_cpu: OldLoader(""),
    a_driver_that_is_too_old_is_left_out: Test("full,api=2;lean"),
    each_device_has_its_own_extensions: Test("full;lean"),
    each_device_has_its_own_extensions: OldLoader("full;lean"),
    float_atomics_go_by_type_operation_and_space: Test("full,rich=0,float_atomics=262146"),
    a_module_that_needs_too_much_is_refused_by_name: Test("full;lean"),
    a_failed_build_has_the_drivers_log: OldLoader("full"),
    a_failed_build_has_the_drivers_log: Intel,
    options_are_forwarded_and_binaries_cached: Test("full,memory=8192"),
    the_next_process_finds_the_binary_cached: Test("full"),
    the_next_process_finds_the_binary_cached: IntelAs(intel::DISCRETE),
    the_application_keeps_its_choice_of_drivers: Test("full"),
    the_application_keeps_its_choice_of_drivers: Test("full,api=10"),
    the_application_keeps_its_choice_of_drivers: OldLoader("full,api=10"),
    intels_unlisted_sub_group_functions_are_offered: Test("full,intel=1,spirv=2"),
    intels_unlisted_sub_group_functions_are_offered: Intel,
    link_once_linkage_needs_nothing_of_the_driver: Portable,
    link_once_linkage_needs_nothing_of_the_driver: Intel,
    a_size_must_fit_32_bits: Test("full"),
    a_size_must_fit_32_bits: Intel,
    later_spirv_is_brought_down: Test("lean"),
    rewritten_forms_keep_their_meaning: Portable,
    offsets_need_their_extension: Test("full;lean"),
    the_number_of_dimensions_is_kept: Portable,
    programs_are_linked: Portable,
];

fn extensions(device: cl_device_id) -> Vec<String> {
    text!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS)).split(' ').map(str::to_owned).collect()
}

fn the_cpu_alone_does_not_start_level_zero() {
    assert_eq!(devices_of(CL_DEVICE_TYPE_CPU), devices_of(CL_DEVICE_TYPE_DEFAULT));
    let rig = Rig::new(0);
    let buffer = rig.buffer(&[1; 4]);
    rig.add(rig.kernel(ADD), buffer, 2, 4);
    assert_eq!(rig.read(buffer), [3; 4]);
    assert_eq!(text!(clGetPlatformInfo(rig.platform, CL_PLATFORM_NAME)), "Weft");
    let has_loader = || fs::read_to_string("/proc/self/maps").unwrap().contains("libze_");
    assert!(!has_loader());
    assert_eq!(devices_of(CL_DEVICE_TYPE_ALL), [rig.device, devices_of(CL_DEVICE_TYPE_GPU)[0]]);
    assert!(has_loader());
    // Only the loader, as it opened the library, got the short list.
    assert!(text!(clGetPlatformInfo(rig.platform, CL_PLATFORM_EXTENSIONS)).contains("cl_khr_fp64"));
}

fn a_loader_without_a_gpu_leaves_the_cpu() {
    assert_eq!(devices_of(CL_DEVICE_TYPE_ALL), devices_of(CL_DEVICE_TYPE_CPU));
    assert!(devices_of(CL_DEVICE_TYPE_GPU).is_empty());
    expect_in_log("there is no Level Zero device: libze_loader.so.1 found no driver with a GPU");
}

fn a_driver_that_is_too_old_is_left_out() {
    let [gpu] = devices_of(CL_DEVICE_TYPE_GPU)[..] else { panic!("there is not one GPU") };
    assert_eq!(text!(clGetDeviceInfo(gpu, CL_DEVICE_NAME)), "Weft GPU (lean test device)");
    expect_in_log("it has version 1.2 of the API, and Weft needs 1.3");
}

fn each_device_has_its_own_extensions() {
    let gpus = devices_of(CL_DEVICE_TYPE_GPU);
    let (mut only_full, lean) = (extensions(gpus[0]), extensions(gpus[1]));
    assert!(lean.iter().all(|name| only_full.contains(name)) && lean.iter().any(|name| name == "cl_intel_subgroups"));
    only_full.retain(|name| !lean.contains(name));
    only_full.sort();
    let expected = "cl_ext_float_atomics cl_ext_image_requirements_info cl_khr_3d_image_writes cl_khr_fp16 \
        cl_khr_fp64 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce \
        cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote \
        cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative";
    assert_eq!(only_full.join(" "), expected);
    assert_eq!(text!(clGetDeviceInfo(gpus[1], khr::CL_DEVICE_IL_VERSION)), "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2");
    assert_eq!(query!([usize; 3], clGetDeviceInfo(gpus[1], khr::CL_DEVICE_SUB_GROUP_SIZES_INTEL)), [4, 8, 16]);
    assert!(!text!(clGetPlatformInfo(platform(), CL_PLATFORM_EXTENSIONS)).contains("cl_khr_fp64"));

    let rigs = rigs(&gpus, 0);
    let kernel = rigs[0].kernel(
        "kernel void k(global int *p, int n) {
            #if defined cl_khr_fp64 && defined __opencl_c_images
            n *= 10;
            #endif
            *p += n;
        }",
    );
    for (rig, expected) in rigs.iter().zip([10, 1]) {
        let buffer = rig.buffer(&[0]);
        rig.add(kernel, buffer, 1, 1);
        assert_eq!(rig.read(buffer), [expected]);
    }
}

/// The device adds in global memory, and takes minima and maxima in local memory.
fn float_atomics_go_by_type_operation_and_space() {
    let rig = gpu(0);
    let flags = [0x4231, 0x4232, 0x4233].map(|name| query!(u64, clGetDeviceInfo(rig.device, name)));
    assert_eq!(flags, [1 << 1 | 1 << 18, 0, 0]);
    for (space, operation, lacking) in [
        ("global", "add", None),
        ("local", "min", None),
        ("global", "min", Some("__opencl_c_ext_fp32_global_atomic_min_max")),
        ("local", "add", Some("__opencl_c_ext_fp32_local_atomic_add")),
    ] {
        let program =
            rig.program(&format!("kernel void k({space} atomic_float *p) {{ atomic_fetch_{operation}(p, 1.f); }}"));
        let (status, log) = (rig.build(program, "-cl-std=CL3.0"), rig.log(program));
        assert!(lacking.map_or(status == CL_SUCCESS, |feature| log.contains(feature)), "{space} {operation}: {log}");
    }
}

fn a_module_that_needs_too_much_is_refused_by_name() {
    let gpus = devices_of(CL_DEVICE_TYPE_GPU);
    let [full, lean] = [0, 1].map(|index| rigs(&gpus[index..=index], 0).remove(0));
    for (source, named) in [
        ("kernel void k(global double *p) { *p += 1; }", "cl_khr_fp64"),
        ("kernel void k(image2d_t i, global int *p) { *p = get_image_width(i); }", "__opencl_c_images"),
        ("kernel void k(global uint4 *p) { *p = sub_group_ballot(1); }", "cl_khr_subgroup_ballot"),
        ("__attribute__((intel_reqd_sub_group_size(32))) kernel void k() {}", "sub-groups of 32"),
    ] {
        let mut program = full.program(source);
        assert_eq!(full.build(program, "-cl-std=CL3.0"), CL_SUCCESS);
        let size = query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES));
        let mut binary = vec![0u8; size];
        let mut start = binary.as_mut_ptr();
        call!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, (&raw mut start).cast(), null_mut()));
        program =
            create!(clCreateProgramWithBinary(lean.context, 1, &lean.device, &size, &binary.as_ptr(), null_mut()));
        assert_eq!(lean.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        assert!(lean.log(program).contains(named), "{}", lean.log(program));
    }
}

/// The recent validation layer does not know the log of a failed build, and refuses to read it.
fn a_failed_build_has_the_drivers_log() {
    let rig = gpu(0);
    let program = rig.program("int absent(void); kernel void k(global int *p) { *p = absent(); }");
    assert_eq!(rig.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(rig.log(program).contains("absent"), "{}", rig.log(program));
}

fn options_are_forwarded_and_binaries_cached() {
    let rig = gpu(0);
    journal();
    for options in ["-cl-opt-disable", "-cl-opt-disable", "-cl-denorms-are-zero"] {
        assert_eq!(rig.build(rig.program(ADD), options), CL_SUCCESS);
    }
    let steps = ["compile -ze-opt-disable", "load -ze-opt-disable", "compile -cl-denorms-are-zero"];
    assert_eq!(journal(), steps.map(|step| format!("{step} -ze-opt-greater-than-4GB-buffer-required")));
}

fn the_next_process_finds_the_binary_cached() {
    const IS_CHILD: &str = "WEFT_TEST_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        gpu(0).kernel(ADD);
        return;
    }
    let cached_after_a_run = || {
        assert!(Command::new(env::current_exe().unwrap()).env(IS_CHILD, "1").status().unwrap().success());
        let files = Command::new("find").args(["weftcl", "-type", "f"]).output().unwrap().stdout;
        String::from_utf8(files).unwrap().lines().count()
    };
    let first = cached_after_a_run();
    if intel::runs_nothing() {
        // Its UUID is the high half of the clock's nanoseconds.
        std::thread::sleep(std::time::Duration::from_nanos(1 << 32));
    }
    assert!(first > 0 && cached_after_a_run() == first);
}

/// The first flags that the driver hears are the application's, or none, which ask for every kind of driver.
fn the_application_keeps_its_choice_of_drivers() {
    const NPUS_ONLY: u32 = 2;
    let rig = gpu(0);
    let buffer = rig.buffer(&[1]);
    rig.add(rig.kernel(ADD), buffer, 1, 1);
    assert_eq!(rig.read(buffer), [2]);
    let loader = unsafe { libc::dlopen(c"libze_loader.so.1".as_ptr(), libc::RTLD_NOW) };
    let find = |name: &std::ffi::CStr| unsafe { libc::dlsym(loader, name.as_ptr()) };
    let init: extern "C" fn(u32) -> u32 = unsafe { std::mem::transmute(find(c"zeInit")) };
    assert_eq!(init(NPUS_ONLY), 0);
    let both_are_recent =
        !find(c"zeInitDrivers").is_null() && env::var(weft_test_gpu::DEVICES).unwrap().contains("api=10");
    let first = journal().into_iter().find(|entry| entry.starts_with("init"));
    assert_eq!(first, Some(format!("init {}", if both_are_recent { NPUS_ONLY } else { 0 })));
}

fn intels_unlisted_sub_group_functions_are_offered() {
    let rig = gpu(0);
    let offered = extensions(rig.device).into_iter().filter(|name| name.starts_with("cl_khr_subgroup_"));
    assert_eq!(offered.count(), 7);
    let kernel = rig.kernel(
        "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *p) {
            int i = get_sub_group_local_id();
            int all[] = {
                sub_group_ballot(i & 1).x, sub_group_non_uniform_all_equal(i), sub_group_elect(),
                sub_group_non_uniform_reduce_mul(2), sub_group_shuffle(i, 5), sub_group_shuffle_down(i, 3),
                sub_group_clustered_reduce_add(i, 4), sub_group_broadcast((char2)(i, 1), 6).x,
            };
            if (i == 0) vstore8(vload8(0, all), 0, p);
        }",
    );
    let buffer = rig.buffer(&[0; 8]);
    set(kernel, 0, &buffer);
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &8, &8, 0, null(), null_mut()));
    assert!(rig.read(buffer) == [0xaa, 0, 1, 256, 5, 3, 6, 6] || intel::runs_nothing());
}

fn link_once_linkage_needs_nothing_of_the_driver() {
    let rig = gpu(0);
    assert!(extensions(rig.device).iter().any(|name| name == "cl_khr_spirv_linkonce_odr"));
    let buffer = rig.buffer(&[0]);
    rig.add(assembled_kernel(&rig, include_str!("link_once.spvasm")), buffer, 21, 1);
    assert!(rig.read(buffer) == [42] || intel::runs_nothing());
}

fn a_size_must_fit_32_bits() {
    let rig = gpu(0);
    let kernel = rig.kernel("kernel void k() {}");
    let local = [16usize, 16];
    for (global, local) in [([1usize << 32, 16], local.as_ptr()), ([16, (1 << 32) + 16], null())] {
        call!(
            clEnqueueNDRangeKernel(rig.queue, kernel, 2, null(), global.as_ptr(), local, 0, null(), null_mut())
                => CL_INVALID_GLOBAL_WORK_SIZE
        );
    }
}

/// The kernel `k` of a module in SPIR-V's text form.
pub fn assembled_kernel(rig: &Rig, text: &str) -> cl_kernel {
    fs::write("k.spvasm", text).unwrap();
    let arguments = ["--target-env", "spv1.4", "k.spvasm", "-o", "-"];
    let spirv = Command::new("spirv-as").args(arguments).output().expect("spirv-as is installed").stdout;
    let create = rig.extension::<khr::clCreateProgramWithILKHR_t>(c"clCreateProgramWithILKHR").unwrap();
    let program = create!(create(rig.context, spirv.as_ptr().cast(), spirv.len()));
    assert_eq!(rig.build(program, ""), CL_SUCCESS, "{}", rig.log(program));
    create!(clCreateKernel(program, c"k".as_ptr()))
}

fn later_spirv_is_brought_down() {
    let rig = gpu(0);
    let buffer = rig.buffer(&[0]);
    rig.add(assembled_kernel(&rig, include_str!("later.spvasm")), buffer, 2, 1);
    assert_eq!(rig.read(buffer), [10]);
    assert!(Command::new("spirv-val").args(["--target-env", "spv1.2", "journal.spv"]).status().unwrap().success());
}

/// It has the forms from OpenCL C that Intel's compiler fails on.
pub const AWKWARD: &str = "kernel void k(global int4 *p, int n) {
    float4 x = convert_float4(p[0]) * n;
    x.xyz = powr(x.xyz / (1.0f + x.xyz), 0.0f);
    p[1] = convert_int4_rte(x) + 10 * !(p[0] - 2);
    p[0].x = !n + (get_fence((int *)p) == CLK_GLOBAL_MEM_FENCE) + 2 * (to_global((int *)p) != 0);
}";

fn rewritten_forms_keep_their_meaning() {
    let rig = gpu(0);
    let buffer = rig.buffer(&[1, 2, 3, 4, 0, 0, 0, 0]);
    rig.add(rig.kernel(AWKWARD), buffer, 2, 1);
    assert_eq!(rig.read(buffer), [3, 2, 3, 4, 1, -9, 1, 8]);
}

fn offsets_need_their_extension() {
    let rigs = rigs(&devices_of(CL_DEVICE_TYPE_GPU), 0);
    let (kernel, buffer) = (rigs[0].kernel(ADD), rigs[0].buffer(&[0; 4]));
    let launch = |rig: &Rig, offset: usize| unsafe {
        clEnqueueNDRangeKernel(rig.queue, kernel, 1, &offset, &2, null(), 0, null(), null_mut())
    };
    rigs[0].add(kernel, buffer, 5, 1);
    assert_eq!(launch(&rigs[0], 2), CL_SUCCESS);
    assert_eq!([launch(&rigs[0], 1 << 32), launch(&rigs[1], 2)], [CL_INVALID_GLOBAL_OFFSET; 2]);
    rigs[0].launch(kernel, 1);
    assert_eq!(rigs[0].read(buffer), [10, 0, 5, 5]);
}

fn the_number_of_dimensions_is_kept() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel("kernel void k(global int *p) { *p = get_work_dim(); }"), rig.buffer(&[0]));
    set(kernel, 0, &buffer);
    for size in [&[1][..], &[1, 1], &[1, 2], &[1, 1, 1], &[1, 2, 1], &[1, 1, 2]] {
        call!(clEnqueueNDRangeKernel(
            rig.queue,
            kernel,
            size.len() as u32,
            null(),
            size.as_ptr(),
            null(),
            0,
            null(),
            null_mut()
        ));
        assert_eq!(rig.read(buffer), [size.len() as i32]);
    }
}

fn programs_are_linked() {
    let rig = gpu(0);
    let sources = [
        "int twice(int n) { return 2 * n; }",
        "int twice(int); kernel void k(global int *p, int n) { *p = twice(n); }",
    ];
    let parts = sources.map(|source| rig.program(source));
    for part in parts {
        call!(clCompileProgram(part, 0, null(), null(), 0, null(), null(), None, null_mut()));
    }
    let program = create!(clLinkProgram(rig.context, 0, null(), null(), 2, parts.as_ptr(), None, null_mut()));
    let buffer = rig.buffer(&[0]);
    rig.add(create!(clCreateKernel(program, c"k".as_ptr())), buffer, 21, 1);
    assert_eq!(rig.read(buffer), [42]);
}
