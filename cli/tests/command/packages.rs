//! The .deb and the wheel, made from the binaries under test and installed in the test's folder.

use crate::sandbox::*;
use std::fs;
use std::process::Command;

/// Packing asks cargo about the crates' licences, so it needs the user's own settings.
fn packing(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("WEFT_PREBUILT", &*BINARIES).env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

#[test]
fn the_deb_registers_weft_until_it_is_removed() {
    let sandbox = Sandbox::new();
    let made = packing(format!("{REPOSITORY}/packaging/deb")).arg(sandbox.path("out")).succeeds();
    sandbox.write("root/var/lib/dpkg/status", "");
    let dpkg = |arguments: [&str; 2]| {
        let mut dpkg = sandbox.command("dpkg");
        dpkg.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").arg("--root").arg(sandbox.path("root"));
        dpkg.args(["--log=log", "--force-not-root", "--force-depends"]).args(arguments).succeeds();
    };
    dpkg(["--install", made.out.trim_end()]);
    let registered = sandbox.path(&format!("root{}", sandbox.read("root/etc/OpenCL/vendors/weftcl.icd").trim_end()));
    let findings = sandbox
        .command(sandbox.path("root/usr/bin/weftcl"))
        .arg("doctor")
        .env("OCL_ICD_VENDORS", &registered)
        .succeeds();
    assert_has(&findings.out, &[&format!("at {}\n", registered.display())]);
    let notices = sandbox.read("root/usr/share/doc/weftcl/licenses/crates.txt");
    assert_has(&notices, &["\ncranelift-codegen ", "Permission is hereby granted"]);
    dpkg(["--remove", "weftcl"]);
    assert!(!registered.exists() && !sandbox.path("root/etc/OpenCL/vendors/weftcl.icd").exists());
}

#[test]
fn pyopencl_finds_the_wheel_with_no_variable_set() {
    let (sandbox, tools) = (Sandbox::new(), installed("python"));
    sandbox.command(tools.join("bin/python")).args(["-m", "venv", "--without-pip", "env"]).succeeds();
    // The new environment borrows what the tests' own has, but for PyOpenCL, whose loader the doctor looks for.
    let python = fs::read_dir(tools.join("lib")).unwrap().next().unwrap().unwrap().file_name().into_string().unwrap();
    let (borrowed, own) =
        (tools.join(format!("lib/{python}/site-packages")), format!("env/lib/{python}/site-packages"));
    sandbox.write(&format!("{own}/borrowed.pth"), borrowed.to_str().unwrap());
    sandbox.command("cp").arg("-a").arg(borrowed.join("pyopencl")).arg(&own).succeeds();

    let python = || sandbox.command(sandbox.path("env/bin/python"));
    let install = ["-m", "pip", "install", "--no-index", "--no-build-isolation", REPOSITORY];
    packing(sandbox.path("env/bin/python")).args(install).succeeds();
    let host = format!("{PROGRAMS}/host.py");
    assert_eq!(python().arg(&host).succeeds().out, "Weft 0 -1 -16 -81\n");
    let weftcl = || sandbox.command(sandbox.path("env/bin/weftcl"));
    let findings = weftcl().arg("doctor").succeeds().out;
    assert_has(&findings, &["site-packages/weftcl/libweftcl.so", "The loader of PyOpenCL", "pyopencl/.libs/libOpenCL"]);

    // The program fails if Weft is listed twice. A copy under another name stands for another driver.
    fs::copy(BINARIES.join("libweftcl.so"), sandbox.path("libother.so")).unwrap();
    weftcl().args(["run", "env/bin/python", &host]).env("OCL_ICD_FILENAMES", sandbox.path("libother.so")).succeeds();
    sandbox.weftcl(&["install", "--vendors", "vendors"]).succeeds();
    python().arg(&host).env("OCL_ICD_VENDORS", sandbox.path("vendors")).succeeds();

    sandbox.write("others/other.icd", sandbox.path("libother.so").to_str().unwrap());
    for others in ["others", "others/other.icd", "libother.so"] {
        let mut count = python();
        count.args(["-c", "import pyopencl; print(len(pyopencl.get_platforms()))"]);
        assert_eq!(count.env("OCL_ICD_VENDORS", sandbox.path(others)).succeeds().out, "2\n", "{others}");
    }
}
