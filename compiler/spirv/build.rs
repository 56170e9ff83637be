//! Condenses `rspirv`'s grammar into the table of `src/grammar.rs`.
//!
//! `rspirv` finds an opcode by a linear search, and its tables hold thousands of pointers that would have to be
//! relocated whenever the library is loaded. The reader needs only a few bytes for each opcode.

use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OPENCL_STD_100_INSTRUCTION_TABLE};
use rspirv::grammar::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier};
use rspirv::spirv::Op;
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

/// The variants of `Operand` that stand for one of the grammar's operands.
fn variants(op: Op, operand: &LogicalOperand) -> &'static str {
    let repeats = operand.quantifier == Quantifier::ZeroOrMore;
    let takes_ids = matches!(op, Op::DecorateId | Op::MemberDecorateIdEXT | Op::ExecutionModeId);
    match operand.kind {
        Kind::IdRef if repeats && matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => "Extended",
        Kind::IdRef | Kind::PairIdRefIdRef if repeats => "Ids",
        Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => "Id",
        Kind::LiteralString => "String",
        Kind::PairIdRefLiteralInteger => "IdsWithLiterals",
        Kind::PairLiteralIntegerIdRef => "Cases",
        Kind::MemoryAccess => "MemoryAccesses",
        Kind::LiteralSpecConstantOpInteger => "Literal, Wrapped",
        Kind::ImageOperands => "Literal, Ids",
        Kind::Decoration | Kind::ExecutionMode if takes_ids => "Literal, Ids",
        Kind::TensorOperands | Kind::TensorAddressingOperands => "Unknown",
        _ => "Literal",
    }
}

/// The instruction's `Shape`, as Rust.
fn shape(inst: &Instruction) -> String {
    let [has_type, has_result] =
        [Kind::IdResultType, Kind::IdResult].map(|kind| inst.operands.iter().any(|operand| operand.kind == kind));
    let operands = &inst.operands[usize::from(has_type) + usize::from(has_result)..];
    let required = operands.iter().take_while(|operand| operand.quantifier == Quantifier::One).count();
    let operands = operands.iter().map(|operand| variants(inst.opcode, operand)).collect::<Vec<_>>().join(", ");
    format!("Shape {{ has_type: {has_type}, has_result: {has_result}, required: {required}, operands: &[{operands}] }}")
}

fn main() {
    let mut opcodes = BTreeMap::<String, Vec<String>>::new();
    for inst in INSTRUCTION_TABLE.iter() {
        opcodes.entry(shape(inst)).or_default().push(format!("Op::{:?}", inst.opcode));
    }
    let arms: String = opcodes.iter().map(|(shape, ops)| format!("{} => &{shape},\n", ops.join(" | "))).collect();
    let with_literal: Vec<u32> = OPENCL_STD_100_INSTRUCTION_TABLE
        .iter()
        .filter(|inst| inst.operands.last().is_some_and(|last| last.kind != Kind::IdRef))
        .map(|inst| inst.opcode.into())
        .collect();
    let table = format!(
        "fn shape(op: Op) -> &'static Shape {{ use Operand::*; match op {{\n{arms}}} }}\n\
         const ENDS_WITH_LITERAL: &[u32] = &{with_literal:?};\n"
    );
    let folder = env::var_os("OUT_DIR").expect("Cargo names the folder");
    fs::write(Path::new(&folder).join("shapes.rs"), table).expect("the folder is writable");
    println!("cargo::rerun-if-changed=build.rs");
}
