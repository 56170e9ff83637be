//! `weftcl install`, `uninstall`, `run` and `doctor`, on a vendors folder of the test's own.

use crate::sandbox::*;

#[test]
fn the_doctor_follows_an_installation_and_its_removal() {
    let sandbox = Sandbox::new();
    let doctor = || {
        let mut command = sandbox.weftcl(&["doctor"]);
        command.env("OCL_ICD_VENDORS", sandbox.path("vendors"));
        command
    };
    assert_has(&doctor().ends_with(Some(1)).out, &["has no .icd file", "finds no platform", "  CPU: "]);

    sandbox.weftcl(&["install", "--vendors", "vendors"]).succeeds();
    sandbox.write("vendors/other.icd", "/gone/libother.so\n");
    let findings = doctor().succeeds().out;
    assert_has(
        &findings,
        &["libOpenCL.so.1\n  Weft: OpenCL", "/gone/libother.so, which does not exist", "works, with"],
    );
    let findings = doctor().env("WEFT_ISA", "z80").env("WEFT_CACHE_SIZE", "1 GB").ends_with(Some(1)).out;
    assert_has(&findings, &["WEFT_ISA is \"z80\"", "WEFT_CACHE_SIZE is \"1 GB\", not a number of MiB"]);

    for said in ["Removed", "There is no"] {
        assert_has(&sandbox.weftcl(&["uninstall", "--vendors", "vendors"]).succeeds().out, &[said]);
    }
    assert_has(&doctor().ends_with(Some(1)).err, &["does not offer Weft"]);
    assert_eq!(sandbox.read("vendors/other.icd"), "/gone/libother.so\n");
}

#[test]
fn run_passes_arguments_and_status_through() {
    let sandbox = Sandbox::new();
    let script = ["run", "sh", "-c", "printf '%s|' \"$@\"; exit 7", "sh", "--trace", "$HOME a"];
    assert_eq!(sandbox.weftcl(&script).ends_with(Some(7)).out, "--trace|$HOME a|");
    assert_has(&sandbox.weftcl(&["run", "--", "./gone"]).ends_with(Some(127)).err, &["cannot run ./gone"]);
}
