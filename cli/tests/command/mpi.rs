//! examples/halo.c under `mpirun`, as docs/large-machines.md describes it.

use crate::sandbox::*;
use std::process::Command;

/// Builds the example, and returns the command that starts its ranks. They stay on this machine, and use no network.
fn mpirun(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let source = format!("{REPOSITORY}/examples/halo.c");
    sandbox.command("mpicc.mpich").args(["-O1", "-Wall", "-Werror", &source, "-lOpenCL", "-o", "halo"]).succeeds();
    let mut command = sandbox.weftcl(&["run", "--", "mpirun.mpich", "-launcher", "fork", "-localhost", "127.0.0.1"]);
    command.args(["-hosts", "127.0.0.1"]).args(arguments).env("UCX_TLS", "self,sm").env("MPIEXEC_TIMEOUT", "300");
    command
}

#[test]
fn each_rank_gets_its_own_cpus_and_trace_and_all_share_the_cache() {
    let sandbox = Sandbox::new();
    let rank = "WEFT_TRACE=trace.$PMI_RANK.json exec ./halo";
    let mut command = mpirun(&sandbox, &["-n", "2", "-bind-to", "hwthread", "sh", "-c", rank]);
    // The first run fills the cache from both ranks at once.
    for is_first in [true, false] {
        let printed = command.env("WEFT_CACHE", "all").succeeds().out;
        let [upper, lower] = ["rows 0 to 255 are right", "rows 256 to 511 are right"];
        assert_has(
            &printed,
            &[&format!("0 of 2, compute units 1: {upper}"), &format!("1 of 2, compute units 1: {lower}")],
        );
        let mut has_compiled = false;
        for name in ["trace.0.json", "trace.1.json"] {
            let trace = sandbox.trace(name);
            assert_eq!(trace.names("kernel"), ["diffuse"; 50]);
            has_compiled |= trace.names("build").contains(&"compile OpenCL C");
            std::fs::remove_file(sandbox.path(name)).unwrap();
        }
        assert_eq!(has_compiled, is_first);
    }
}

#[test]
fn uneven_strips_pass_checked_mode() {
    let sandbox = Sandbox::new();
    let printed = mpirun(&sandbox, &["-n", "3", "./halo"]).env("WEFT_CHECK", "1").succeeds();
    assert_eq!((printed.out.matches("are right").count(), printed.err.as_str()), (3, ""));
}
