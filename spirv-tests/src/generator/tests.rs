//! The generator is worth only as much as its interpreter is strict, its kernels varied and its shrinker thorough.

use super::tree::*;
use super::*;
use crate::case::{Argument, Launch, Memory};
use crate::host::BUFFER_ALIGNMENT;
use crate::number::Scalar::{Int, UChar, UInt};

fn out(index: Expr) -> Expr {
    Expr::new(ExprKind::Variable(0), Type::Pointer(Space::Global, UChar), []).element(index)
}

/// The address of a word of `out`.
fn word(index: u32) -> Expr {
    Expr::new(ExprKind::Variable(0), Type::Pointer(Space::Global, UInt), []).offset(Expr::number(Int, index))
}

fn counter() -> Expr {
    Expr::new(ExprKind::Variable(1), Int, [])
}

fn id() -> Expr {
    Expr::query(Query::GlobalId, Some(0)).cast(Int)
}

fn store(index: Expr, value: Expr) -> Statement {
    Statement::assign(out(index), value.cast(UChar))
}

fn barrier() -> Statement {
    Statement::new(StatementKind::Barrier, [])
}

fn run(body: Block) -> Option<Vec<u8>> {
    run_on(4, body)
}

/// What two groups of two work-items leave in an `out` of so many bytes, unless the body has a flaw.
fn run_on(size: usize, body: Block) -> Option<Vec<u8>> {
    let variables = [Type::Pointer(Space::Global, UChar), Int.into()].map(|ty| Variable { ty, initial: Vec::new() });
    let memory = Memory::buffer("out".into(), UChar, size, "0").unwrap();
    let arguments = vec![Argument::Memory(0)];
    let program = Program {
        functions: vec![Function { variables: variables.into(), parameter_count: 1, body, ..Function::default() }],
        buffers: vec![Buffer { memory, formula: "0".into(), outcome: Outcome::Exact }],
        launch: Launch { arguments, global: vec![4], local: vec![2], times: 1, ..Launch::default() },
        sub_group_size: 8,
        ..Program::default()
    };
    interpret::run(&program).ok().map(|outputs| outputs.concat())
}

#[test]
fn a_barrier_orders_a_group_and_nothing_else() {
    let exchange = |distance: u64, between: Block| {
        let read = Statement::assign(counter(), out(id().by(Op::Xor, distance)).cast(Int));
        run([vec![store(id(), id())], between, vec![read, barrier(), store(id(), counter())]].concat())
    };
    assert_eq!(exchange(1, vec![barrier()]), Some(vec![1, 0, 3, 2]));
    assert_eq!(exchange(1, vec![]), None);
    assert_eq!(exchange(2, vec![barrier()]), None);
}

#[test]
fn a_group_must_meet_at_one_barrier_in_one_iteration() {
    let in_iteration = |iteration: Expr| {
        let wait = Statement::when(counter().op(Op::Eq, iteration), vec![barrier()]);
        run(vec![Statement::count(counter(), [0, 4, 1].map(|bound| Expr::number(Int, bound)), vec![wait])])
    };
    assert!(in_iteration(id().by(Op::Div, 2)).is_some());
    assert!(in_iteration(id()).is_none());
    assert!(in_iteration(id().by(Op::Mul, 9)).is_none());
}

#[test]
fn what_c_leaves_undefined_is_a_flaw() {
    assert_eq!(run(vec![store(id(), id().by(Op::Add, i32::MAX - 3))]), Some(vec![252, 253, 254, 255]));
    for flawed in [id().by(Op::Add, i32::MAX), id().op(Op::Div, id()), counter(), out(Expr::number(Int, 4))] {
        assert_eq!(run(vec![store(id(), flawed.clone())]), None, "{flawed:?}");
    }
}

#[test]
fn a_wait_must_be_for_an_earlier_work_item() {
    let relay = |own: Expr, distance: u32| {
        let operands = [word(0), own.cast(UInt), Expr::number(UInt, distance), Expr::number(UInt, 1)];
        let outputs = run_on(32, vec![Statement::new(StatementKind::Relay(Poll::Volatile), operands)])?;
        Some(UInt.read_all(&outputs).collect::<Vec<_>>())
    };
    assert_eq!(relay(id(), 2), Some(vec![1, 1, 1, 1, 1, 32, 1, 32]));
    assert_eq!(relay(id().by(Op::Xor, 3), 1), None);
    assert_eq!(relay(id().by(Op::Div, 2), 1), None);
}

#[test]
fn updates_may_meet_only_if_their_order_cannot_show() {
    let update =
        |combine, means| Statement::new(StatementKind::Atomic(combine, means), [word(0), id().cast(UInt), word(1)]);
    let (add, locked) = (update(Combine::Add, Means::Legacy), update(Combine::Add, Means::Locked(Lock::Or)));
    let total = |body| run_on(12, body).map(|bytes| bytes[0]);
    assert_eq!(total(vec![add.clone(), update(Combine::Add, Means::Retry(Retry::Reusing))]), Some(12));
    assert_eq!(total(vec![locked.clone()]), Some(6));
    assert_eq!(total(vec![add.clone(), locked]), None);
    assert_eq!(total(vec![add.clone(), update(Combine::Max, Means::Legacy)]), None);
    assert_eq!(total(vec![add.to(counter())]), None);
}

/// Pieces of text, each of which shows a feature. Where `&` joins several, one case must have them all.
#[rustfmt::skip]
const FEATURES: &[&str] = &[
    // Control flow and groups.
    "barrier(", "goto", "switch", "continue", "return;", "noinline", "sub_group_", "work_group_", "offset",
    // Pointers in memory, at program scope and as distances, and a counter that is read through one.
    "*global *)", "*global g", "\nglobal uint g", " - (ulong)v", "run setup & atomic_add(",
    // Atomics.
    "atomic_add(", "atom_", "atomic_fetch_", "atomic_load_explicit", "atomic_store_explicit", "atomic_work_item_fence",
    "order_relaxed", "order_acquire", "order_release", "order_acq_rel", "order_seq_cst",
    "scope_sub_group", "scope_work_group", "scope_device", "scope_all_svm_devices",
    // Retry loops, locks and waits.
    "do old = *p", "old = seen", "== old) break", "compare_exchange_weak", "as_float(old) + x",
    "while (atomic_exchange_explicit(", "while (atomic_fetch_or(", "while (atomic_cmpxchg(", "!= turn", "!done",
    "uint ticket & old = *p; *p = & barrier(", "while (*before", "while (atomic_add(before",
    "(before), memory_order_acq",
    // Memory, denormals and grid strides.
    "after guard", "-cl-denorms-are-zero & stable", "e-39f", "get_global_id(0); ",
    // Numbers.
    "double", "half", "float4", "float8", "float16", "uchar16", "short8", "float4 *)", "vload16", "vstore4",
    ".lo", ".odd", "select(", "shuffle(", "shuffle2(",
    "convert_uchar16_sat", "as_uchar", "abs_diff", "rhadd", "convert_uchar_sat",
];

/// A loop of a launch's few work-items, with one of its statements.
fn has_long_loop(program: &Program, holds: impl Fn(&Statement) -> bool) -> bool {
    let is_loop = |statement: &&Statement| statement.kind == StatementKind::For;
    let mut found = false;
    for statement in program.functions.last().unwrap().body.iter().filter(is_loop) {
        visit_statements(&statement.blocks[0], &mut |inner| found |= holds(inner));
    }
    let items: usize = program.launch.global.iter().product();
    found && items <= 16 && program.buffers.iter().any(|buffer| buffer.memory.count() >= 100 * items)
}

#[test]
fn every_feature_survives_in_some_kernel_and_a_seed_repeats() {
    let kernels: Vec<_> = (0..500).map(Generated::new).collect();
    let texts: Vec<_> = kernels.iter().map(|kernel| print::case_text(&kernel.program, &kernel.outputs)).collect();
    let comes_up = |feature: &&&str| texts.iter().any(|text| feature.split(" & ").all(|piece| text.contains(piece)));
    assert_eq!(FEATURES.iter().filter(|feature| !comes_up(feature)).collect::<Vec<_>>(), [] as [&&str; 0]);
    assert!(texts.iter().any(|text| text.matches("rotate(").count() >= 200), "none is large enough to reroll");
    assert_eq!(texts[7], Generated::new(7).case().unwrap().text);

    let any = |test: &dyn Fn(&Program) -> bool| kernels.iter().any(|kernel| test(&kernel.program));
    let stores = |statement: &Statement| statement.target.iter().any(|target| target.kind == ExprKind::Element);
    let has_alias = |arguments: &[Argument]| {
        let is_passed_again =
            |index| matches!(arguments[index], Argument::Memory(_)) && arguments[..index].contains(&arguments[index]);
        (0..arguments.len()).any(is_passed_again)
    };
    let reduces = |statement: &Statement| {
        statement.operands.iter().any(|value| {
            matches!(value.kind, ExprKind::Apply(Op::Min | Op::Max))
                && statement.target.as_ref() == value.operands.first()
        })
    };
    assert!(any(&|program| has_long_loop(program, stores) && has_alias(&program.launch.arguments)));
    assert!(any(&|program| has_long_loop(program, reduces)));
    assert!(any(&|program| has_long_loop(program, |statement| statement.kind == StatementKind::Break)));
}

#[test]
fn long_records_reach_the_last_byte_before_a_guard() {
    let needs_last_byte = |program: &Program, buffer: usize| {
        let mut shorter = program.clone();
        let memory = &mut shorter.buffers[buffer].memory;
        let ends_at_guard = !memory.follows_guard && memory.bytes.len().is_multiple_of(BUFFER_ALIGNMENT);
        // Only arrays of records are this long.
        let is_candidate = ends_at_guard && memory.count() > 5000;
        memory.bytes.pop();
        is_candidate && interpret::run(&shorter).is_err()
    };
    let mut programs = (0..500).map(|seed| Generated::new(seed).program);
    assert!(programs.any(|program| (0..program.buffers.len()).any(|buffer| needs_last_byte(&program, buffer))));
}

#[test]
fn shrinking_leaves_only_what_the_failure_needs() {
    let fails = |case: &Case| case.text.contains("barrier(") && case.text.contains("continue;");
    let generated = (0..).map(Generated::new).find(|generated| fails(&generated.case().unwrap())).unwrap();
    let small = generated.shrunk(|| true, fails).unwrap();
    let kernel = small.text.lines().skip_while(|line| !line.starts_with("kernel"));
    assert!(fails(&small) && kernel.count() <= 8, "{}", small.text);
}
