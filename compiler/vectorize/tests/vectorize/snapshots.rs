//! Each `.cl` file of `cases` is vectorized, and the `.out` file beside it holds what became of each kernel.
//! `UPDATE_EXPECT=1` rewrites those.
//!
//! A line that starts with `//!` changes one thing about the launch, or about what is shown:
//!
//! | line | meaning |
//! |---|---|
//! | `lanes 16` | The 32-bit lanes in a register. The default is 8. |
//! | `global 256 256`, `local 16 16` | The sizes. The defaults are 4096 and 64. |
//! | `buffers 1024` | Each buffer has this many bytes, and no two overlap. |
//! | `prefer vectors`, `prefer iterations`, `prefetch`, `refill`, `mask edges`, `hot` | The style. |
//! | `keep components` | The source's vectors stay whole. |
//! | `keep array loops` | Loops that treat a private array as a vector are not unrolled. |
//! | `narrow lanes` | The machine computes on bytes and shorts. |
//! | `flush denormals` | As with `-cl-denorms-are-zero`. |
//! | `show operations` | The ways in which the code reaches memory, after the remarks. |
//! | `show code` | The vector IR, after the remarks. |

use crate::kernel::{Launch, vectorize_all};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use weft_ir::{Form, Function, Op, Space};
use weft_vectorize::Preference;

/// Each kind of access, atomic, prefetch and permutation, with "64-bit" if a gather or scatter has such indices.
fn operations(func: &Function) -> String {
    let describe = |inst| {
        let weft_ir::Inst { op, ref args, .. } = func[inst];
        match op {
            Op::Gather(..) | Op::Scatter(..) if func.ty(args[args.len() - 1]).lane_bits() == 64 => {
                Some(format!("64-bit {op}"))
            }
            Op::Atomic(..) | Op::Prefetch | Op::Permute | Op::LookUpByte(_) => Some(op.to_string()),
            _ => op.access().filter(|access| access.space != Space::Launch && !access.volatile).map(|_| op.to_string()),
        }
    };
    Vec::from_iter(func.insts().filter_map(describe).collect::<BTreeSet<_>>()).join(", ")
}

fn outcome(source: &str) -> String {
    let mut launch = Launch::default();
    let mut shows_operations = false;
    let mut shows_code = false;
    for line in source.lines().filter_map(|line| line.strip_prefix("//!")) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let size = |sizes: &[&str]| [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |size| size.parse().unwrap()));
        match words[..] {
            ["lanes", lanes] => launch.lanes = lanes.parse().unwrap(),
            ["global", ref sizes @ ..] => launch.global = size(sizes),
            ["local", ref sizes @ ..] => launch.local = size(sizes),
            ["buffers", bytes] => launch.buffer_bytes = Some(bytes.parse().unwrap()),
            ["prefer", "vectors"] => launch.style.preference = Preference::Vector,
            ["prefer", "iterations"] => launch.style.preference = Preference::Iterations,
            ["keep", "components"] => launch.form = Form::Components,
            ["keep", "array", "loops"] => launch.keeps_array_loops = true,
            ["narrow", "lanes"] => launch.has_narrow_lanes = true,
            ["flush", "denormals"] => launch.flushes_denormals = true,
            ["hot"] => launch.style.allows_large_tiles = true,
            ["mask", "edges"] => launch.style.masks_edges = true,
            ["refill"] => launch.style.refills = true,
            ["prefetch"] => launch.style.prefetches = true,
            ["show", "operations"] => shows_operations = true,
            ["show", "code"] => shows_code = true,
            _ => panic!("there is no directive {line:?}"),
        }
    }
    let mut text = String::new();
    for (name, mut vectorized) in vectorize_all(source, launch) {
        writeln!(text, "{name}").unwrap();
        for counter in &vectorized.frame.counters {
            writeln!(text, "  argument {} is privatized", counter.argument).unwrap();
        }
        for remark in &vectorized.remarks {
            writeln!(text, "  line {}: {}", remark.location.line, remark.text).unwrap();
        }
        weft_opt::clean_up(&mut vectorized.module[vectorized.entry]);
        if shows_operations {
            writeln!(text, "  has {}", operations(&vectorized.module[vectorized.entry])).unwrap();
        }
        if shows_code {
            writeln!(text, "{}", vectorized.module.display_function(&vectorized.module[vectorized.entry])).unwrap();
        }
    }
    text
}

#[test]
fn cases_match_their_snapshots() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vectorize/cases").read_dir().unwrap();
    let cases: Vec<_> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "cl").collect();
    assert!(!cases.is_empty());
    for case in cases {
        let outcome = outcome(&std::fs::read_to_string(&case).unwrap());
        expect_test::expect_file![case.with_extension("out")].assert_eq(&outcome);
    }
}
