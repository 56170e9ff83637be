//! Looks in AArch64 code for the instructions that order memory, since a run under qemu would not miss them.
//!
//! The sequences are those of Arm's "C/C++ Atomics ABI" for sequential consistency.

use weft_cranelift::Cranelift;
use weft_ir::*;

/// Each has its mask, which leaves out the registers, and its encoding for 32 bits.
const ORDERING_INSTRUCTIONS: [(&str, u32, u32); 7] = [
    ("dmb ish", 0xffff_ffff, 0xd503_3bbf),
    ("ldar", 0xffff_fc00, 0x88df_fc00),
    ("stlr", 0xffff_fc00, 0x889f_fc00),
    ("ldaxr", 0xffff_fc00, 0x885f_fc00),
    ("stlxr", 0xffe0_fc00, 0x8800_fc00),
    ("ldaddal", 0xffe0_fc00, 0xb8e0_0000),
    ("casal", 0xffe0_fc00, 0x88e0_fc00),
];

/// Those of them that `op` becomes, if its first operand is an address and any others are words.
fn instructions(target: Cranelift, op: Op, ty: Type, operand_count: usize) -> Vec<&'static str> {
    let mut func = Function::new("test", Type::VOID);
    let block = func.add_block();
    let address = func.add_param(block, Type::I64);
    let mut b = Builder::new(&mut func, block);
    let word = b.int(Type::I32, 1);
    b.inst(op, ty, &[address, word, word][..operand_count]);
    weft_legalize::legalize(&mut func, &target);
    let mut module = Module::default();
    let entry = module.define_function(func);
    let code = target.compile(&module, entry).unwrap();
    let name_of = |&bytes: &[u8; 4]| {
        let word = u32::from_le_bytes(bytes);
        ORDERING_INSTRUCTIONS.iter().find(|&&(_, mask, bits)| word & mask == bits).map(|&(name, ..)| name)
    };
    code.bytes.as_chunks().0.iter().filter_map(name_of).collect()
}

pub fn atomics_and_fences() {
    let (host, baseline) = (Cranelift::scalar(), Cranelift::scalar().baseline());
    let atomic = |op, order| Op::Atomic(op, Space::Global, Ordering::new(order, Scope::Device));
    assert_eq!(instructions(host, atomic(Atomic::Load, Order::Acquire), Type::I32, 1), ["ldar"]);
    assert_eq!(instructions(host, atomic(Atomic::Store, Order::Release), Type::VOID, 2), ["stlr"]);

    let exclusive_loop = ["ldaxr", "stlxr"];
    for (op, operand_count, single) in
        [(Atomic::Update(Binary::Add), 2, "ldaddal"), (Atomic::CompareExchange, 3, "casal")]
    {
        let on = |target| instructions(target, atomic(op, Order::Sequential), Type::I32, operand_count);
        assert_eq!(on(baseline), exclusive_loop);
        assert!(on(host) == [single] || on(host) == exclusive_loop, "{:?}", on(host));
    }

    for &scope in Scope::ALL {
        let fence = Op::Fence(Ordering::new(Order::AcquireRelease, scope));
        // A work-group's fence is what `mem_fence` gives, on which older programs rely between groups.
        let expected: &[&str] = if scope >= Scope::WorkGroup { &["dmb ish"] } else { &[] };
        assert_eq!(instructions(host, fence, Type::VOID, 0), expected, "{scope}");
    }
}
