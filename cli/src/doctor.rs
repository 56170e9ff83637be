//! `weftcl doctor`: follows the way from a program to Weft's devices, and says where it breaks.
//!
//! Drivers are loaded only in child processes, so that one which crashes is a finding.

use crate::system::vendors::{self, INSTALL_COMMAND, LOADER_SETTINGS, MISSING_LOADER};
use crate::{loaders, run, setting};
use anyhow::{Result, anyhow, bail};
use std::fmt::Display;
use std::path::Path;
use std::process::Command;
use weft_cache::Cache;

fn section(title: &str, text: impl Display) {
    println!("{title}");
    crate::printable(&text.to_string()).lines().for_each(|line| println!("  {line}"));
}

pub fn examine() -> Result<()> {
    let driver = crate::driver_path()?;
    section("Driver", format_args!("Weft {} at {}", env!("CARGO_PKG_VERSION"), driver.display()));
    let settings = LOADER_SETTINGS.iter().filter_map(|name| Some(format!("{name}={}", setting(name)?.display())));
    section("Where loaders look", settings.chain(vendors::registrations()).collect::<Vec<_>>().join("\n"));
    let from_wheel = match loaders::site_packages() {
        Some(_) => {
            section("Python", "the wheel adds Weft to those drivers when PyOpenCL, dpctl or dpnp is imported");
            vendors::weft_as_well()?
        }
        None => None,
    };
    let loaders = loaders::all();
    let mut offers = Vec::new();
    for loader in &loaders {
        let offered = devices(Command::new(std::env::current_exe()?).envs(from_wheel.clone()), &loader.library)?;
        section(&format!("The loader of {}, and what it offers", loader.users), &offered);
        offers.push(offered);
    }
    section("Weft's devices, and why others are missing", {
        let mut weftcl = Command::new(std::env::current_exe()?);
        let listing = devices(run::on_weft(&mut weftcl)?.env("WEFT_LOG", "1"), &loaders[0].library)?;
        // Asking for a kind of device that is absent is an error too, which tells nothing new.
        listing.lines().filter(|line| !line.contains("CL_DEVICE_NOT_FOUND")).collect::<Vec<_>>().join("\n")
    });
    let compiler = check_compiler();
    section("CPU compiler", compiler.as_ref().map_or_else(ToString::to_string, |isa| format!("works, with {isa}")));
    section("Kernel cache", check_cache().unwrap_or_else(|reason| format!("not in use: {reason:#}")));
    if setting("SYCL_DEVICE_ALLOWLIST").is_none() {
        section("SYCL", "DPC++ hides Weft unless SYCL_DEVICE_ALLOWLIST=BackendName:opencl, which `weftcl run` sets");
    }
    compiler.map_err(|_| anyhow!("the CPU device cannot compile kernels"))?;
    // Where an environment has loaders of its own, the system's need not know of Weft.
    offers.truncate(loaders.len().max(2) - 1);
    match LOADER_SETTINGS.iter().find(|name| setting(name).is_some()) {
        _ if offers.iter().all(|offered| offered.lines().any(|line| line.starts_with("Weft: "))) => Ok(()),
        _ if offers[0].contains(MISSING_LOADER) => bail!("programs need an OpenCL loader to find Weft"),
        Some(name) => bail!("the loader does not offer Weft: unset {name}, or use `weftcl run`"),
        None if loaders.len() > 1 => bail!("the loader does not offer Weft: install it in this environment"),
        None => bail!("the loader does not offer Weft: run {INSTALL_COMMAND}, or use `weftcl run`"),
    }
}

/// All that `weftcl devices` has to say.
fn devices(weftcl: &mut Command, loader: &Path) -> Result<String> {
    // Intel's loader needs libraries from its own folder, which its clients have loaded by then.
    if let Some(folder) = loader.parent().filter(|folder| folder.is_absolute()) {
        let others = setting("LD_LIBRARY_PATH");
        let folders = others.iter().flat_map(std::env::split_paths).chain([folder.to_owned()]);
        weftcl.env("LD_LIBRARY_PATH", std::env::join_paths(folders)?);
    }
    let output = weftcl.args(["devices", "--loader"]).arg(loader).output()?;
    let mut text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).replace("weftcl: ", "");
    if !matches!(output.status.code(), Some(0 | 1)) {
        text += &format!("a driver crashed the process ({})", output.status);
    }
    Ok(text)
}

/// Goes as far as executable memory, which a sandbox may refuse.
fn check_compiler() -> Result<&'static str> {
    let (options, target) = (Default::default(), weft_frontend::Target::full());
    let unit = weft_frontend::compile(b"kernel void k(global int *p) { *p = 1; }", &options, &target, &[])?;
    let program = weft_jit::Program::build(&weft_spirv::Module::from_words(unit.spirv)?, Default::default())?;
    let range = weft_jit::NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
    program.kernel("k").expect("the source defines it").compile_without_launch(&range)?;
    Ok(weft_jit::Isa::selected()?.name())
}

fn check_cache() -> Result<String> {
    let cache = Cache::configured()?;
    let path = cache.path().display();
    cache.check().map_err(|error| anyhow!("{path}: {error}"))?;
    Ok(path.to_string())
}
