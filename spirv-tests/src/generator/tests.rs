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
    "after guard", "-cl-denorms-are-zero & stable", "e-39f", "get_global_id(0); ", "? NaN :",
    // Numbers.
    "double", "half", "float4", "float8", "float16", "uchar16", "short8", "float4 *)", "vload16", "vstore4",
    ".lo", ".odd", "select(", "shuffle(", "shuffle2(",
    "convert_uchar16_sat", "as_uchar", "abs_diff", "rhadd", "convert_uchar_sat",
    "long4", "long8", "double4", "half8", "any(", "all(",
];

/// Says whether a loop has a feature.
type LoopTest = fn(&Statement) -> bool;

/// What the loops of kernels with few work-items must have.
const LOOP_FEATURES: [(&str, LoopTest); 16] = [
    ("counts down to a bound", |repeat| test_of(repeat).is_some_and(|test| applies(test, &[Op::Ge]))),
    ("compares pointers", |repeat| test_of(repeat).is_some_and(compares_pointers)),
    ("wraps its counter", wraps),
    ("tests after its body", |repeat| test_of(repeat) == Some(&Expr::number(Int, 1)) && holds(repeat, is_break)),
    ("has two limits", |repeat| test_of(repeat).is_some_and(|test| applies(test, &[Op::Both]))),
    ("swaps pointers", |repeat| repeat.blocks[0].iter().filter(|step| copies_a_pointer(step)).count() == 3),
    ("reads until it finds", |repeat| repeat.kind == StatementKind::While && compares_an_element(&repeat.operands[0])),
    ("has an inner loop", |repeat| holds(repeat, |inner| inner.kind == StatementKind::For)),
    ("reduces", |repeat| holds(repeat, |inner| accumulates(inner, &[Op::Min, Op::Max]))),
    ("sums floats", |repeat| holds(repeat, |inner| accumulates(inner, &[Op::Add]) && is_real(&inner.operands[0]))),
    ("notes where the best float is", |repeat| holds(repeat, keeps_best_float)),
    ("stores a running value", stores_running_value),
    ("scatters", |repeat| holds(repeat, |inner| stored(inner).is_some_and(|at| applies(&at.operands[1], &[Op::Rem])))),
    ("stores on a condition", |repeat| {
        holds(repeat, |inner| inner.kind == StatementKind::If && holds(inner, |then| stored(then).is_some()))
    }),
    ("fills a private array", |repeat| holds(repeat, |inner| stores_privately(inner, 1))),
    ("fills a private array with vectors", |repeat| holds(repeat, |inner| stores_privately(inner, 4))),
];

fn holds(outer: &Statement, test: impl Fn(&Statement) -> bool) -> bool {
    let mut found = false;
    visit_statements(&outer.blocks[0], &mut |inner| found |= test(inner));
    found
}

fn test_of(repeat: &Statement) -> Option<&Expr> {
    repeat.operands.get(1)
}

fn applies(value: &Expr, ops: &[Op]) -> bool {
    matches!(value.kind, ExprKind::Apply(op) if ops.contains(&op))
}

fn is_real(value: &Expr) -> bool {
    value.ty.scalar().is_real()
}

fn is_break(statement: &Statement) -> bool {
    statement.kind == StatementKind::Break
}

fn compares_pointers(test: &Expr) -> bool {
    matches!(test.operands[..], [Expr { ty: Type::Pointer(..), .. }, Expr { ty: Type::Pointer(..), .. }])
}

fn copies_a_pointer(statement: &Statement) -> bool {
    matches!(statement.operands[..], [Expr { ty: Type::Pointer(..), kind: ExprKind::Variable(_), .. }])
}

fn compares_an_element(test: &Expr) -> bool {
    applies(test, &[Op::Ne]) && test.operands[0].kind == ExprKind::Element
}

/// Whether a counter's bound is the sum of two constants, which is beyond the counter's type.
fn wraps(repeat: &Statement) -> bool {
    let Some([_, bound]) = test_of(repeat).map(|test| &test.operands[..]) else { return false };
    let scalar = bound.ty.scalar();
    let term = |term: &Expr| if let ExprKind::Constant(bits) = term.kind { scalar.decode(bits).integer() } else { 0 };
    applies(bound, &[Op::Add]) && bound.operands.iter().map(term).sum::<i128>() > scalar.range().1
}

fn accumulates(statement: &Statement, ops: &[Op]) -> bool {
    let continues = |value: &Expr| applies(value, ops) && statement.target.as_ref() == value.operands.first();
    stored(statement).is_none() && statement.operands.iter().any(continues)
}

fn keeps_best_float(statement: &Statement) -> bool {
    let ([test], [then, _]) = (&statement.operands[..], &statement.blocks[..]) else { return false };
    let replaces_best = |last: &Statement| last.target.iter().any(|best| is_real(best) && test.operands.contains(best));
    then.len() > 1 && then.last().is_some_and(replaces_best)
}

fn stores_running_value(repeat: &Statement) -> bool {
    let is_running = |value: &Expr| {
        holds(repeat, |step| step.target.as_ref() == Some(value) && accumulates(step, &[Op::Add, Op::Min, Op::Max]))
    };
    let mut found = false;
    for store in repeat.blocks[0].iter().filter(|store| stored(store).is_some()) {
        store.operands[0].visit(&mut |part| found |= is_running(part));
    }
    found
}

/// The place in memory that a statement assigns to.
fn stored(statement: &Statement) -> Option<&Expr> {
    statement.target.as_ref().filter(|target| matches!(target.kind, ExprKind::Element | ExprKind::Vector { .. }))
}

fn stores_privately(statement: &Statement, lanes: usize) -> bool {
    let is_long = |array: &Expr| matches!(array.ty, Type::Array(Space::Private, _, 64..));
    stored(statement).is_some_and(|place| place.ty.lanes() == lanes && is_long(&place.operands[0]))
}

/// The outermost loops of a kernel with few work-items.
fn loops_of_few_items(program: &Program) -> impl Iterator<Item = &Statement> {
    let has_few_items = program.launch.global.iter().product::<usize>() <= 16;
    let statements = program.functions.last().unwrap().body.iter();
    statements.filter(move |repeat| has_few_items && matches!(repeat.kind, StatementKind::For | StatementKind::While))
}

#[test]
fn every_feature_survives_in_some_kernel_and_a_seed_repeats() {
    let kernels: Vec<_> = (0..1000).map(Generated::new).collect();
    let texts: Vec<_> = kernels.iter().map(|kernel| print::case_text(&kernel.program, &kernel.outputs)).collect();
    let comes_up = |feature: &&&str| texts.iter().any(|text| feature.split(" & ").all(|piece| text.contains(piece)));
    assert_eq!(FEATURES.iter().filter(|feature| !comes_up(feature)).collect::<Vec<_>>(), [] as [&&str; 0]);
    assert!(texts.iter().any(|text| text.matches("rotate(").count() >= 200), "none is large enough to reroll");
    assert_eq!(texts[7], Generated::new(7).case().unwrap().text);

    let mut reinterprets_floats = false;
    for function in kernels.iter().flat_map(|kernel| &kernel.program.functions) {
        visit_expressions(&function.body, &mut |expr| {
            let is_real_vector = |operand: &Expr| operand.ty.lanes() > 1 && is_real(operand);
            reinterprets_floats |= expr.kind == ExprKind::Reinterpret && is_real_vector(&expr.operands[0]);
        });
    }
    assert!(reinterprets_floats, "none takes the bits of a vector of floats");

    let loops = || kernels.iter().flat_map(|kernel| loops_of_few_items(&kernel.program));
    let missing = LOOP_FEATURES.iter().filter(|(_, test)| !loops().any(test));
    assert_eq!(missing.map(|feature| feature.0).collect::<Vec<_>>(), [] as [&str; 0]);

    let has_alias = |arguments: &[Argument]| {
        let is_passed_again =
            |index| matches!(arguments[index], Argument::Memory(_)) && arguments[..index].contains(&arguments[index]);
        (0..arguments.len()).any(is_passed_again)
    };
    let may_overlap = |program: &Program| {
        let stores = |repeat: &Statement| holds(repeat, |inner| stored(inner).is_some());
        loops_of_few_items(program).any(stores) && has_alias(&program.launch.arguments)
    };
    assert!(kernels.iter().any(|kernel| may_overlap(&kernel.program)));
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
    let kernel = small.text.lines().skip_while(|line| !line.starts_with("kernel void test"));
    assert!(fails(&small) && kernel.count() <= 8, "{}", small.text);
}
