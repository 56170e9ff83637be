//! What legal form must not spend: shuffles, conversions of masks, and branches.

use weft_cranelift::Cranelift;
use weft_ir::*;

const GLOBAL: Access = Access::new(Space::Global);

/// How many instructions of a kind the legal form of a function of one address has, with four lanes to a register.
fn count(kind: fn(Op) -> bool, build: impl FnOnce(&mut Builder, Value)) -> usize {
    let mut func = Function::new("test", Type::VOID);
    let block = func.add_block();
    let address = func.add_param(block, Type::I64);
    build(&mut Builder::new(&mut func, block), address);
    weft_legalize::legalize(&mut func, &Cranelift::simd128());
    func.insts().filter(|&inst| kind(func[inst].op)).count()
}

fn shuffles(lanes: u16, source: impl Fn(u64) -> u64) -> usize {
    count(
        |op| matches!(op, Op::Shuffle(_)),
        |b, address| {
            let x = b.load(GLOBAL, Type::F32.by(lanes), address);
            b.shuffle(x, x, &(0..lanes.into()).map(source).collect::<Vec<_>>());
        },
    )
}

#[test]
fn moving_whole_registers_is_free() {
    assert_eq!(shuffles(16, |lane| lane ^ 12), 0);
}

#[test]
fn transposes_share_their_first_steps() {
    for stride in [4, 8, 16] {
        let (lanes, least) = (4 * stride as u16, 2 * stride as usize);
        assert_eq!(shuffles(lanes, |lane| lane % 4 * stride + lane / 4), least);
        assert_eq!(shuffles(lanes, |lane| lane % stride * 4 + lane / stride), least);
    }
}

#[test]
fn a_mask_of_doubles_stays_wide() {
    let resizes = |op| matches!(op, Op::Widen(..) | Op::Narrow(_));
    let build = |b: &mut Builder, address| {
        let (x, zero) = (b.load(GLOBAL, Type::F64.by(8), address), b.float(Type::F64.by(8), 0.0));
        let negative = b.compare(Compare::FLt, x, zero);
        let others = b.not(negative);
        b.select(others, x, zero);
    };
    assert_eq!(count(resizes, build), 0);
}

#[test]
fn a_full_mask_makes_a_plain_access() {
    let build = |b: &mut Builder, address| {
        let all = b.int(Type::BOOL.by(8), 1);
        let x = b.inst(Op::MaskedLoad(GLOBAL), Type::I32.by(8), &[address, all]);
        b.inst(Op::MaskedStore(GLOBAL), Type::VOID, &[address, all, x]);
    };
    assert_eq!(count(|op| op.access().is_some(), build), 4);
}
