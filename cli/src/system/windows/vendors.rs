//! Where the ICD loader looks for drivers: a key of the registry, whose values are named by the paths of DLLs, and then
//! `OCL_ICD_FILENAMES`. No setting hides the registered ones.

use crate::setting;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::Path;
use windows_registry::LOCAL_MACHINE;

const KEY: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// The value of a driver that is to be loaded.
const ENABLED: u32 = 0;
const ADVICE: &str = "a prompt that is run as administrator can";
pub const INSTALL_COMMAND: &str = "`weftcl install` as administrator";
pub const LOADER_SETTINGS: &[&str] = &["OCL_ICD_FILENAMES"];
pub const MISSING_LOADER: &str = "no OpenCL loader (a graphics driver brings one)";

#[derive(clap::Args)]
pub struct Place {}

impl Place {
    pub fn install(&self) -> Result<()> {
        let driver = crate::driver_path()?;
        let name = driver.to_str().context("the driver's path is not Unicode")?;
        let written = LOCAL_MACHINE.create(KEY).and_then(|key| key.set_u32(name, ENABLED));
        written.with_context(|| format!(r"cannot write to HKLM\{KEY} ({ADVICE})"))?;
        copies_of_weft().iter().filter(|copy| !copy.eq_ignore_ascii_case(name)).try_for_each(|copy| remove(copy))?;
        println!(r"HKLM\{KEY} now names {name}");
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        let copies = copies_of_weft();
        if copies.is_empty() {
            println!(r"There is no {} in HKLM\{KEY}", weft_os::DRIVER_FILE);
        }
        copies.iter().try_for_each(|copy| remove(copy))
    }
}

fn remove(name: &str) -> Result<()> {
    let removed = LOCAL_MACHINE.create(KEY).and_then(|key| key.remove_value(name));
    removed.with_context(|| format!(r"cannot remove {name} from HKLM\{KEY} ({ADVICE})"))?;
    println!(r"Removed {name} from HKLM\{KEY}");
    Ok(())
}

fn registered() -> Vec<String> {
    let names = LOCAL_MACHINE.open(KEY).and_then(|key| Ok(key.values()?.map(|(name, _)| name).collect()));
    names.unwrap_or_default()
}

fn is_weft(library: impl AsRef<Path>) -> bool {
    library.as_ref().file_name().is_some_and(|name| name.eq_ignore_ascii_case(weft_os::DRIVER_FILE))
}

fn copies_of_weft() -> Vec<String> {
    registered().into_iter().filter(|name| is_weft(name)).collect()
}

pub fn registrations() -> Vec<String> {
    let line = |name: String| {
        let is_missing = Path::new(&name).is_absolute() && !Path::new(&name).exists();
        format!(r"HKLM\{KEY}: {name}{}", if is_missing { ", which does not exist" } else { "" })
    };
    let lines: Vec<_> = registered().into_iter().map(line).collect();
    if lines.is_empty() { vec![format!(r"HKLM\{KEY} names no driver")] } else { lines }
}

/// The loader takes this one first.
pub fn weft_alone() -> Result<(&'static str, OsString)> {
    Ok(("OCL_ICD_FILENAMES", crate::driver_path()?.into()))
}

pub fn weft_as_well() -> Result<Option<(&'static str, OsString)>> {
    let listed = setting("OCL_ICD_FILENAMES");
    let mut libraries: Vec<_> = listed.iter().flat_map(std::env::split_paths).collect();
    if libraries.iter().any(is_weft) || !copies_of_weft().is_empty() {
        return Ok(None);
    }
    libraries.push(crate::driver_path()?);
    Ok(Some(("OCL_ICD_FILENAMES", std::env::join_paths(libraries)?)))
}
