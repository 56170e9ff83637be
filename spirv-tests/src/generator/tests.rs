//! The generator is worth only as much as its interpreter is strict, its kernels varied and its shrinker thorough.

use super::tree::*;
use super::*;
use crate::case::{Argument, Launch, Memory};
use crate::number::Scalar::{Int, UChar};

fn out(index: Expr) -> Expr {
    Expr::new(ExprKind::Variable(0), Type::Pointer(Space::Global, UChar), []).element(index)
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

/// What two groups of two work-items leave in `out`, unless the body has a flaw.
fn run(body: Block) -> Option<Vec<u8>> {
    let variables = [Type::Pointer(Space::Global, UChar), Int.into()].map(|ty| Variable { ty, initial: Vec::new() });
    let memory = Memory { name: "out".into(), scalar: UChar, bytes: vec![0; 4], image: None };
    let arguments = vec![Argument::Memory(0)];
    let program = Program {
        functions: vec![Function { variables: variables.into(), parameter_count: 1, body, ..Function::default() }],
        buffers: vec![Buffer { memory, formula: "0".into() }],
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
fn every_feature_comes_up_and_a_seed_repeats() {
    let text = |seed| Generated::new(seed).case().unwrap().text;
    let texts: Vec<_> = (0..100).map(text).collect();
    let features = "barrier( goto switch continue return; noinline atomic_ sub_group_ work_group_ vload double offset";
    for feature in features.split(' ') {
        assert!(texts.iter().any(|text| text.contains(feature)), "{feature}");
    }
    assert_eq!(texts[7], text(7));
}

#[test]
fn shrinking_leaves_only_what_the_failure_needs() {
    let fails = |case: &Case| case.text.contains("barrier(") && case.text.contains("continue;");
    let generated = (0..).map(Generated::new).find(|generated| fails(&generated.case().unwrap())).unwrap();
    let small = generated.shrunk(|| true, fails).unwrap();
    let kernel = small.text.lines().skip_while(|line| !line.starts_with("kernel"));
    assert!(fails(&small) && kernel.count() <= 8, "{}", small.text);
}
