//! The .deb and the wheel, made from the binaries under test and installed in the test's folder.

use crate::sandbox::*;
use std::fs;

#[test]
fn the_deb_registers_weft_until_it_is_removed() {
    let sandbox = Sandbox::new();
    let made =
        sandbox.command(format!("{REPOSITORY}/packaging/deb")).arg("out").env("WEFT_PREBUILT", &*BINARIES).succeeds();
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
    dpkg(["--remove", "weftcl"]);
    assert!(!registered.exists() && !sandbox.path("root/etc/OpenCL/vendors/weftcl.icd").exists());
}

#[test]
fn pyopencl_finds_the_wheel_with_no_variable_set() {
    let (sandbox, tools) = (Sandbox::new(), installed("python"));
    sandbox.command(tools.join("bin/python")).args(["-m", "venv", "--without-pip", "env"]).succeeds();
    // The new environment borrows what the tests' own has, but for PyOpenCL, which the wheel adds a file to.
    let python = fs::read_dir(tools.join("lib")).unwrap().next().unwrap().unwrap().file_name().into_string().unwrap();
    let (borrowed, own) =
        (tools.join(format!("lib/{python}/site-packages")), format!("env/lib/{python}/site-packages"));
    sandbox.write(&format!("{own}/borrowed.pth"), borrowed.to_str().unwrap());
    sandbox.command("cp").arg("-a").arg(borrowed.join("pyopencl")).arg(&own).succeeds();

    let python = || sandbox.command(sandbox.path("env/bin/python"));
    let install = ["-m", "pip", "install", "--no-index", "--no-build-isolation", REPOSITORY];
    python().args(install).env("WEFT_PREBUILT", &*BINARIES).succeeds();
    assert_eq!(python().arg(format!("{PROGRAMS}/host.py")).succeeds().out, "Weft 0 -1 -16 -81\n");
    let findings = sandbox.command(sandbox.path("env/bin/weftcl")).arg("doctor").succeeds().out;
    assert_has(&findings, &["site-packages/weftcl/libweftcl.so", "finds Weft in this Python environment"]);
}
