//! ICD loaders of both versions of `cl_khr_icd`, and their layers.

use crate::sandbox::*;
use std::path::PathBuf;

/// Debian's, which knows version 1.0.
const OLD: &str = "libOpenCL.so.1";

/// One that knows version 2.0.
fn new_loader() -> PathBuf {
    installed("dpcpp/lib/libOpenCL.so.1")
}

#[test]
fn a_single_loader_keeps_the_table_and_several_do_not() {
    let sandbox = Sandbox::new();
    sandbox.command("cc").args([&format!("{PROGRAMS}/loaders.c"), "-o", "loaders"]).succeeds();
    for copy in ["new.so", "other.so"] {
        std::fs::copy(new_loader(), sandbox.path(copy)).unwrap();
    }
    for (loaders, versions) in [
        (&[OLD][..], "1"),
        (&["./new.so"], "2"),
        (&["./new.so", OLD], "22"),
        (&["./new.so", "./other.so"], "21"),
        (&[OLD, "./new.so"], "11"),
    ] {
        assert_eq!(sandbox.weftcl(&["run", "--", "./loaders"]).args(loaders).succeeds().out, versions, "{loaders:?}");
    }
}

#[test]
fn a_layer_sees_each_launch_under_either_loader() {
    let sandbox = Sandbox::new();
    sandbox.command("cc").args(["-shared", "-fPIC", &format!("{PROGRAMS}/layer.c"), "-o", "layer.so"]).succeeds();
    for loader in [OLD.into(), new_loader()] {
        let mut host = sandbox.host(&[], &["kernel void k(global int *p) { p[get_global_id(0)]++; }"]);
        let printed = host.env("OPENCL_LAYERS", "./layer.so").env("LD_PRELOAD", &loader).succeeds();
        assert_eq!(printed.out, "launch of k\nlaunch of k\n2 3 4 5\n", "{loader:?}");
    }
}
