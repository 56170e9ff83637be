//! Random programs give the same results before and after the optimizer. `WEFT_TEST_SEEDS` asks for more of them.

use crate::both_pipelines;
use crate::expressions::{arithmetic, counting, like_chains};
use crate::generator::generate;
use crate::interpreter::{BUFFER_BYTES, LOCAL_ID, Launch, STRUCT_BYTES, run};
use fastrand::Rng;
use weft_ir::analysis::{Cfg, Dominators, Loops};
use weft_ir::*;
use weft_opt::*;

fn launch(rng: &mut Rng) -> Launch {
    // Words that are small, or near the ends of their range, as often as any.
    let mut bytes = |count: usize| -> Vec<u8> {
        let word =
            |_| [rng.i32(..), rng.i32(-3..9), i32::MAX.wrapping_add(rng.i32(-2..3)), rng.i32(-1..1)][rng.usize(..4)];
        (0..count / 4).map(word).flat_map(i32::to_le_bytes).collect()
    };
    let (buffers, by_value) = ([bytes(BUFFER_BYTES), bytes(BUFFER_BYTES)], bytes(STRUCT_BYTES));
    Launch { buffers, by_value, aliased: rng.u8(..4) == 0, local_id: rng.u64(..64) }
}

fn check(
    seeds: u64,
    generate: fn(&mut Rng) -> (Module, Func),
    optimize: impl Fn(&mut Rng, &mut Module, Func, &Launch),
) {
    let seeds = std::env::var("WEFT_TEST_SEEDS").map_or(seeds, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let ((original, entry), launch) = (generate(rng), launch(rng));
        original.verify().unwrap();
        let mut module = original.clone();
        optimize(rng, &mut module, entry, &launch);
        module.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let same = run(&original, entry, &launch) == run(&module, entry, &launch);
        assert!(same, "seed {seed} differs:\n{original}\nbecame\n{module}");
    }
}

#[test]
fn the_pipeline_keeps_results() {
    check(2000, generate, |rng, module, entry, launch| {
        let mut known = Known::default();
        if rng.bool() {
            (0..3).for_each(|argument| known.set_space(argument, Space::Global));
            known.set_bytes(2, 5, &launch.by_value[5..20]);
            known.bound_query(LOCAL_ID, 63);
        }
        if !launch.aliased {
            known.set_unaliased(analysis::Field::pointer(1));
        }
        if rng.u8(..4) == 0 {
            optimize_library(module);
        }
        both_pipelines(module, entry, &known).unwrap();
        let (func, cfg) = (&module[entry], Cfg::new(&module[entry]));
        assert!(Loops::new(&cfg, &Dominators::new(&cfg)).is_reducible());
        let mut bulk = func.insts().filter(|&inst| matches!(func[inst].op, Op::Copy(..) | Op::Fill(_)));
        assert!(
            bulk.all(|inst| func.as_const(func[inst].args[2]).is_none_or(|bytes| bytes > 64)),
            "a short copy is left"
        );
    });
}

#[test]
fn passes_keep_results_in_any_order() {
    let promote = |func: &mut Function| _ = promote_slots(func);
    let passes = [clean_up, tidy, expand_divisions, hoist_invariants, sink, promote, remove_dead_code, make_reducible];
    check(1000, generate, |rng, module, _, _| {
        for func in module.functions.values_mut() {
            for pass in [promote as fn(&mut _)].into_iter().chain((0..5).filter_map(|_| rng.choice(passes))) {
                pass(func);
                func.verify().unwrap();
            }
        }
    });
}

#[test]
fn arithmetic_keeps_its_bits() {
    check(3000, arithmetic, |_, module, entry, _| {
        clean_up(&mut module[entry]);
        expand_divisions(&mut module[entry]);
    });
}

#[test]
fn counters_stay_within_their_bounds() {
    check(30_000, counting, |_, module, entry, _| (0..2).for_each(|_| clean_up(&mut module[entry])));
}

#[test]
fn like_chains_are_rolled_and_keep_their_results() {
    let rolled = std::cell::Cell::new(0);
    check(24, like_chains, |_, module, entry, _| {
        both_pipelines(module, entry, &Known::default()).unwrap();
        rolled.set(rolled.get() + usize::from(module[entry].blocks.values().any(|block| block.hint == Hint::Rolled)));
    });
    assert!(rolled.get() >= 8, "only {} were rolled", rolled.get());
}
