//! The GPU devices as an application sees them. Each scenario is a process of its own, since the loader and the
//! drivers read their settings once.
//!
//! The ignored tests play the portable scenarios on the machine's own GPU.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each test is a C host program that keeps to OpenCL's rules")]
#![expect(clippy::macro_metavars_in_unsafe, reason = "the macros only wrap its calls")]

mod cuda;
mod devices;
mod extensions;
mod faults;
mod headers;
mod intel;
mod memory;
mod order;
#[path = "../host/portable.rs"]
mod portable;
#[expect(dead_code, reason = "it is shared with the CPU's tests")]
#[path = "../host/rig.rs"]
mod rig;
mod shared;
mod textures;

use libtest_mimic::{Arguments, Trial};
use rig::*;
use std::process::Command;
use std::{env, fs};

const SCENARIO: &str = "WEFT_TEST_SCENARIO";

/// What a scenario runs on.
#[derive(Clone, Copy)]
pub enum Setting {
    /// Any GPU: in turn a `full` and a `lean` test device, the stand-in for NVIDIA's driver, and the machine's own.
    Portable,
    /// These test devices, under the validation layer.
    Test(&'static str),
    /// The same under Debian's older loader.
    OldLoader(&'static str),
    /// Intel's driver, imitating in turn an integrated GPU and a discrete one.
    Intel,
    /// Intel's driver, imitating this product.
    IntelAs(&'static str),
    /// The stand-in for NVIDIA's driver, with these settings.
    Cuda(&'static str),
    /// In turn a new and an old card of the stand-in's, and the machine's own.
    AnyCuda,
    Hardware,
    CudaHardware,
}

type Scenarios = &'static [(&'static str, Setting, fn())];

#[macro_export]
macro_rules! scenarios {
    ($($name:ident: $setting:expr),* $(,)?) => {{
        use $crate::Setting::*;
        &[$((stringify!($name), $setting, $name)),*]
    }};
}

fn play(name: &str, setting: Setting) {
    let (program, folder) = (env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let mut command = Command::new(&program);
    match setting {
        Setting::Test(devices) | Setting::OldLoader(devices) => {
            command.envs(weft_test_gpu::environment(program.parent().unwrap())).env(weft_test_gpu::DEVICES, devices);
        }
        Setting::IntelAs(product) => {
            _ = command.envs(intel::environment(product)).env("WEFT_DEVICES", "cpu,level-zero")
        }
        Setting::Cuda(card) => {
            command.envs(weft_test_cuda::environment(program.parent().unwrap())).env(weft_test_cuda::SETTINGS, card);
        }
        Setting::CudaHardware => _ = command.env("WEFT_DEVICES", "cpu,cuda"),
        Setting::Portable | Setting::Intel | Setting::AnyCuda | Setting::Hardware => {}
    }
    if let Setting::OldLoader(_) = setting {
        command.env_remove("LD_LIBRARY_PATH");
    }
    command.env(SCENARIO, name).env("OCL_ICD_VENDORS", program.with_file_name("libweftcl.so")).current_dir(&folder);
    command.env("WEFT_LOG", "log").env(weft_test_gpu::JOURNAL, "journal").env("XDG_CACHE_HOME", folder.path());
    let output = command.env("WEFT_CACHE", "all").env_remove("OCL_ICD_FILENAMES").output().unwrap();
    let log = fs::read_to_string(folder.path().join("log")).unwrap_or_default();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.is_empty(), "{}\n{printed}\n{log}", output.status);
    // Every refusal by the validation layer or the driver ends up in the log.
    assert!(!log.contains("ZE_RESULT") && !log.contains("CUDA_ERROR"), "{log}");
}

/// The lines that have been added to a file since the last call.
fn take(file: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    fs::write(file, "").unwrap();
    text.lines().map(str::to_owned).collect()
}

/// What the test driver has done since the last call.
fn journal() -> Vec<String> {
    take("journal")
}

fn expect_in_log(text: &str) {
    let log = take("log");
    assert!(log.iter().any(|line| line.contains(text)), "{text:?} is not in {log:#?}");
}

fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    call!(clGetPlatformIDs(1, &mut platform, null_mut()));
    platform
}

fn devices_of(kinds: cl_device_type) -> Vec<cl_device_id> {
    let (mut devices, mut count) = ([null_mut(); 16], 0);
    let status = unsafe { clGetDeviceIDs(platform(), kinds, 16, devices.as_mut_ptr(), &mut count) };
    assert_eq!(status, if count == 0 { CL_DEVICE_NOT_FOUND } else { CL_SUCCESS });
    devices[..count as usize].to_vec()
}

/// A queue on each device, in one context.
fn rigs(devices: &[cl_device_id], queue_flags: u64) -> Vec<Rig> {
    let context = create!(clCreateContext(null(), devices.len() as u32, devices.as_ptr(), None, null_mut()));
    let rig = |&device: &cl_device_id| {
        call!(clRetainContext(context));
        Rig {
            platform: platform(),
            device,
            context,
            queue: create!(clCreateCommandQueue(context, device, queue_flags)),
        }
    };
    devices.iter().map(rig).collect()
}

fn gpu(queue_flags: u64) -> Rig {
    let gpus = devices_of(CL_DEVICE_TYPE_GPU);
    assert!(!gpus.is_empty(), "Weft finds no GPU");
    rigs(&gpus[..1], queue_flags).remove(0)
}

/// Enqueues a launch of 64 work-items, and returns its event.
fn launch_after(rig: &Rig, kernel: cl_kernel, after: &[cl_event]) -> cl_event {
    let (mut event, list) = (null_mut(), if after.is_empty() { null() } else { after.as_ptr() });
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &64, null(), after.len() as u32, list, &mut event));
    event
}

fn main() {
    let all = [
        cuda::SCENARIOS,
        devices::SCENARIOS,
        extensions::SCENARIOS,
        faults::SCENARIOS,
        intel::SCENARIOS,
        memory::SCENARIOS,
        order::SCENARIOS,
        shared::SCENARIOS,
        textures::SCENARIOS,
    ]
    .concat();
    if let Ok(scenario) = env::var(SCENARIO) {
        unsafe { libc::alarm(120) };
        return all.iter().find(|(name, ..)| *name == scenario).unwrap().2();
    }
    let mut trials = vec![
        Trial::test("level_zeros_binding_matches_its_header", headers::check_level_zero),
        Trial::test("cudas_binding_matches_its_header", headers::check_cuda),
    ];
    for (name, setting, _) in all {
        let settings = match setting {
            Setting::Portable => {
                vec![Setting::Test("full"), Setting::Test("lean"), Setting::Cuda(""), Setting::Hardware]
            }
            Setting::AnyCuda => {
                vec![Setting::Cuda(""), Setting::Cuda("capability=75,managed=0"), Setting::CudaHardware]
            }
            Setting::Intel => vec![Setting::IntelAs(intel::INTEGRATED), Setting::IntelAs(intel::DISCRETE)],
            _ => vec![setting],
        };
        trials.extend(settings.into_iter().map(|setting| {
            let place = match setting {
                Setting::Test(devices) => devices,
                Setting::OldLoader(_) => "old loader",
                Setting::IntelAs(product) => &format!("intel {product}"),
                Setting::Cuda(card) => &format!("cuda {card}"),
                Setting::CudaHardware => "NVIDIA's hardware",
                Setting::Portable | Setting::Intel | Setting::AnyCuda | Setting::Hardware => "any hardware",
            };
            let test = move || {
                play(name, setting);
                Ok(())
            };
            let needs_hardware = matches!(setting, Setting::Hardware | Setting::CudaHardware);
            Trial::test(format!("{name} ({})", place.trim_end()), test).with_ignored_flag(needs_hardware)
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
