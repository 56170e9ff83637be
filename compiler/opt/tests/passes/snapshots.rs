//! Each file of `cases` is IR whose first line names the passes to run on its last function. The `.out` file beside
//! it holds the result, and `UPDATE_EXPECT=1` rewrites that.

use std::path::Path;
use weft_ir::*;
use weft_opt::*;

/// What every case may assume: argument 0 is a global pointer that nothing aliases, argument 3 starts with the
/// integer 7, a work-group is 16 wide, and the range is as wide as the `i32` in argument 4.
fn known() -> Known {
    let mut known = Known::default();
    known.set_space(0, Space::Global);
    known.set_unaliased(analysis::Field::pointer(0));
    known.set_bytes(3, 0, &7u32.to_le_bytes());
    known.set_query(Query::Axis(Axis::LocalSize, 0), 16);
    let limit = Limit::Field(analysis::Field { argument: 4, offset: 0, size: 4 });
    known.set_covered(GridStride { dimension: 0, limit });
    known
}

const EIGHT_LANES: Description = Description {
    lanes: 8,
    vector_registers: 16,
    has_fma: true,
    saturates_conversions: false,
    has_streaming_stores: false,
    has_lane_permutes: true,
    has_narrow_lanes: true,
    has_byte_products: false,
    shuffles_by_halves: true,
    costs: Costs::typical(8),
};

fn outcome(text: &str) -> String {
    let mut module: Module = text.parse().unwrap();
    module.verify().unwrap();
    let entry = module.functions.keys().rfind(|&func| !module[func].is_declaration()).unwrap();
    for pass in text.lines().next().unwrap().split_whitespace().skip(1) {
        let func = &mut module[entry];
        match pass {
            "clean_up" => clean_up(func),
            "tidy" => tidy(func),
            "expand_divisions" => expand_divisions(func),
            "promote_slots" => _ = promote_slots(func),
            "hoist_invariants" => hoist_invariants(func),
            "count_shifts" => _ = count_shifts(func),
            "step_addresses" => step_addresses(func, &|func, pointer| pointer != func.params()[0]),
            "narrow_lanes" => narrow_lanes(func, &EIGHT_LANES),
            "narrow_lanes_with_byte_products" => {
                narrow_lanes(func, &Description { has_byte_products: true, ..EIGHT_LANES })
            }
            "split_crowded_loops" => split_crowded_loops(func, 2),
            "split_exit_tests" => split_exit_tests(func),
            "sink" => sink(func),
            "stream_stores" => stream_stores(&mut module, entry, 32),
            "make_reducible" => make_reducible(func),
            "erase_casts" => erase_casts(func),
            "split_vectors" => split_vectors(func, Form::Scalar),
            "keep_components" => split_vectors(func, Form::Components),
            "gather_lanes" => _ = gather_lanes(func),
            "widen" => widen(func),
            "optimize_kernel" | "optimize_hot_kernel" | "scalarize_kernel" => {
                let mut known = known();
                if pass == "optimize_hot_kernel" {
                    known.set_hot();
                }
                let mut define = |module: &mut Module, func: Func| panic!("{} is not reachable", module[func].name);
                let outcome = match pass {
                    "scalarize_kernel" => scalarize_kernel(&mut module, entry, Form::Scalar, &known, &mut define),
                    _ => optimize_kernel(&mut module, entry, &known, &mut define).map(drop),
                };
                if let Err(error) = outcome {
                    return format!("{error}\n");
                }
            }
            _ => panic!("there is no pass {pass}"),
        }
        module.verify().unwrap();
    }
    module.display_function(&module[entry]).to_string()
}

#[test]
fn cases_match_their_snapshots() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/cases").read_dir().unwrap();
    let cases: Vec<_> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "ir").collect();
    assert!(!cases.is_empty());
    for case in cases {
        let outcome = outcome(&std::fs::read_to_string(&case).unwrap());
        expect_test::expect_file![case.with_extension("out")].assert_eq(&outcome);
    }
}
