//! Traces, summaries and perf maps of programs in C, Python and SYCL.

use crate::sandbox::*;
use serde_json::Value;
use std::fs;
use std::process::Stdio;

const SOURCE: &str = "kernel void twice(global int *p) { p[get_global_id(0)] *= 2; }
                      kernel void plus_one(global int *p) { p[get_global_id(0)]++; }";
const KERNELS: [&str; 4] = ["twice", "twice", "plus_one", "plus_one"];

/// Each row's count of calls and its kernel, by kernel.
fn summary(text: &str) -> Vec<(String, u32)> {
    let row = |line: &str| {
        let cells: Vec<_> = line.split_whitespace().collect();
        Some((cells.get(5..)?.join(" "), cells[0].parse().ok()?))
    };
    let mut rows: Vec<_> = text.lines().filter_map(row).collect();
    rows.sort();
    rows
}

#[test]
fn calls_builds_and_commands_are_on_one_clock() {
    let sandbox = Sandbox::new();
    let Printed { out, err } = sandbox.host(&["--trace", "t.json"], &[SOURCE, "-D \"Q=\\\"\n\u{1}é\""]).succeeds();
    assert_eq!((&*out, summary(&err)), ("2 6 10 14\n", vec![("plus_one".into(), 2), ("twice".into(), 2)]));
    let trace = sandbox.trace("t.json");
    assert_eq!((trace.names("kernel"), trace.names("command")), (KERNELS.into(), vec!["READ_BUFFER"]));
    assert!(trace.events("build").any(|event| event["args"]["options"] == "-D \"Q=\\\"\n\u{1}é\""));

    let calls = |name: &'static str| trace.events("api").filter(move |event| event["name"] == name);
    assert_has(calls("clGetEventProfilingInfo").next().unwrap()["args"]["error"].as_str().unwrap(), &["CL_PROFILING"]);
    let start = |event: &Value| event["ts"].as_f64().unwrap();
    let end = |event: &Value| start(event) + event["dur"].as_f64().unwrap();
    let lives: Vec<_> = trace.events("enqueued").map(start).collect();
    let launches = calls("clEnqueueNDRangeKernel").zip(trace.events("kernel")).zip(calls("clFinish"));
    for (((enqueue, kernel), finish), life) in launches.zip(lives.chunks(2)) {
        let times = [start(enqueue), life[0], start(kernel), end(kernel), life[1], end(finish)];
        assert!(times.is_sorted_by(|earlier, later| *earlier <= later + 1.0), "{times:?}");
    }
}

#[test]
fn every_process_keeps_its_trace_even_through_a_crash() {
    let sandbox = Sandbox::new();
    let host = |ending| {
        let mut command = sandbox.host(&[], &[SOURCE, "", ending]);
        command.env("WEFT_TRACE", "t.json").env("WEFT_TRACE_SUMMARY", "sums").stdout(Stdio::null());
        command
    };
    for mut child in [(); 3].map(|()| host("fork").spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    host("abort").ends_with(None);
    let files = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let traces: Vec<_> = files.filter(|name| name.starts_with("t.") && name.ends_with(".json")).collect();
    assert_eq!((traces.len(), summary(&sandbox.read("sums")).len()), (7, 2 * 6));
    traces.iter().for_each(|name| assert_eq!(sandbox.trace(name).names("kernel"), KERNELS));
}

#[test]
fn what_cannot_be_read_or_written_is_reported() {
    let sandbox = Sandbox::new();
    let mut host = sandbox.host(&[], &[SOURCE]);
    let Printed { out, err } = host.env("WEFT_TRACE", "no/t.json").env("WEFT_TRACE_EXCLUDE_FILE", "gone").succeeds();
    assert_eq!((&*out, err.matches("cannot write the trace").count()), ("2 6 10 14\n", 1));
    assert_has(&err, &["WEFT_TRACE_EXCLUDE_FILE: cannot read \"gone\""]);

    sandbox.write("notes", "precious");
    for (flags, reason) in
        [(["--include-file", "gone"], "cannot read gone"), (["--trace", "notes"], "other than a trace")]
    {
        assert_has(&sandbox.host(&flags, &[SOURCE]).ends_with(Some(125)).err, &[reason]);
    }
    assert_eq!(sandbox.read("notes"), "precious");
}

#[test]
fn perf_is_told_where_each_kernel_is() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.host(&["--perf-map"], &[SOURCE]).stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let rows: Vec<Vec<_>> = map.lines().map(|line| line.split(' ').collect()).collect();
    assert_eq!(rows.iter().map(|row| row[2]).collect::<Vec<_>>(), ["twice", "plus_one"]);
    assert!(rows.iter().flat_map(|row| &row[..2]).all(|number| u64::from_str_radix(number, 16).unwrap() > 0));
}

#[test]
fn a_pyopencl_program_shows_its_kernels() {
    let sandbox = Sandbox::new();
    let mut python = sandbox.weftcl(&["run", "--trace", "t.json", "--"]);
    python.arg(installed("python/bin/python")).arg(format!("{PROGRAMS}/host.py"));
    assert_eq!(python.succeeds().out, "Weft 0 -1 -16 -81\n");
    assert_eq!(sandbox.trace("t.json").names("kernel"), ["square", "square", "negate"]);
}

#[test]
fn a_sycl_program_shows_its_kernels_and_filters_take_commas() {
    let (sandbox, dpcpp) = (Sandbox::new(), installed("dpcpp"));
    let mut compiler = std::process::Command::new(dpcpp.join("bin/icpx"));
    compiler.args(["-fsycl", "-O0", &format!("{PROGRAMS}/host.cpp")]);
    compiler.args(["-o", "program"]).current_dir(sandbox.path("")).succeeds();
    sandbox.write("list", "\u{feff}fill\r\n\"<int, 2>\"\r\n");
    let [fill, replayed, by_two, by_three] = [("fill", 1), ("replayed", 5), ("scale<int, 2>", 2), ("scale<int, 3>", 1)];
    for (flags, expected) in [
        (&[][..], &[fill, replayed, by_two, by_three][..]),
        (&["--include", "\"int, 3\", fill"], &[fill, by_three]),
        (&["--include", "scale", "--exclude", "\"scale<int, 3>\""], &[by_two]),
        (&["--include-file", "list", "--include", "replay"], &[fill, replayed, by_two]),
        (&["--exclude-file", "list"], &[replayed, by_three]),
    ] {
        let mut run = sandbox.weftcl(&["run", "--trace", "t.json"]);
        let Printed { out, err } =
            run.args(flags).arg("./program").env("LD_LIBRARY_PATH", dpcpp.join("lib")).succeeds();
        let (trace, rows) = (sandbox.trace("t.json"), expected.iter().map(|&(name, calls)| (name.to_owned(), calls)));
        assert_eq!((&*out, summary(&err)), ("5 12 24 36\n", rows.collect()), "{flags:?}");
        let mut kernels = trace.names("kernel");
        kernels.sort();
        assert!(kernels.into_iter().eq(expected.iter().flat_map(|&(name, calls)| vec![name; calls as usize])));
    }
}
