//! A program that is built again.

use crate::rig::*;
use std::sync::Arc;

const ADD: &str = "kernel void k(global int *p) { *p += 1; }";

fn builder(script: &str) -> impl Fn(&str, BuildOptions) -> Arc<Program> {
    let (host, rebuilds) = (Rig::new(script).host, Rebuilds::default());
    move |source, options| rebuilds.build(host.clone(), &translate(source), options).unwrap()
}

#[test]
fn only_a_program_that_was_built_twice_outlives_its_user() {
    let (build, options) = (builder(""), BuildOptions::default());
    let first = Arc::downgrade(&build(ADD, options));
    assert!(first.upgrade().is_none());
    let second = Arc::downgrade(&build(ADD, options));
    assert!(Arc::ptr_eq(&second.upgrade().unwrap(), &build(ADD, options)));

    for amount in 2..200 {
        build(&ADD.replace('1', &amount.to_string()), options);
    }
    assert!(second.upgrade().is_none());
}

#[test]
fn other_options_and_steered_tuners_get_their_own() {
    let (build, options) = (builder(""), BuildOptions::default());
    let usual = build(ADD, options);
    assert!(Arc::ptr_eq(&usual, &build(ADD, options)));
    assert!(!Arc::ptr_eq(&usual, &build(ADD, BuildOptions { flush_denormals: true, ..options })));

    let steered = builder("scalar");
    assert!(!Arc::ptr_eq(&steered(ADD, options), &steered(ADD, options)));
}

#[test]
fn each_build_has_its_own_global_variables() {
    let build = builder("");
    for _ in 0..3 {
        let program = build("global int count = 7; kernel void k(global int *p) { *p = ++count; }", Default::default());
        let mut count = [0];
        run(&program.kernel("k").unwrap(), &line(1, 1), &[buffer(&mut count)]);
        assert_eq!(count, [8]);
    }
}
