//! Every operation that `OpSpecConstantOp` allows in a kernel.

use crate::tools::assemble;
use weft_spirv::Module;

const DECLARATIONS: &str = "
    %bool = OpTypeBool
    %i8 = OpTypeInt 8 0
    %i24 = OpTypeInt 24 0
    %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0
    %half = OpTypeFloat 16
    %float = OpTypeFloat 32
    %double = OpTypeFloat 64
    %int2 = OpTypeVector %int 2
    %bool2 = OpTypeVector %bool 2
    %true = OpSpecConstantTrue %bool
    %false = OpConstantFalse %bool
    %zero = OpConstant %int 0
    %one = OpConstant %int 1
    %three = OpConstant %int 3
    %seven = OpSpecConstant %int 7
    %minus_three = OpConstant %int 0xfffffffd
    %minus_seven = OpConstant %int 0xfffffff9
    %byte = OpConstant %i8 0xf0
    %odd = OpConstant %i24 0xfffff9
    %odd_three = OpConstant %i24 3
    %f2 = OpConstant %float 2
    %f7 = OpSpecConstant %float -7.5
    %above_tie = OpConstant %double 0x1.0020000001p0
    %pair = OpSpecConstantComposite %int2 %three %seven
    %other = OpConstantComposite %int2 %one %minus_three
    %array = OpTypeArray %int2 %three
    %record = OpTypeStruct %i8 %array
    %pairs = OpSpecConstantComposite %array %pair %other %pair
    %whole = OpSpecConstantComposite %record %byte %pairs
    %nothing = OpConstantNull %record
    %to_record = OpTypePointer CrossWorkgroup %record
    %to_int2 = OpTypePointer CrossWorkgroup %int2
    %generic = OpTypePointer Generic %int2
    %null = OpConstantNull %to_record
    %variable = OpVariable %to_record CrossWorkgroup
";

/// The value of the last of some operations, which `;` separates. Each may use the one before as `%_`.
fn value(operations: &str) -> Option<u64> {
    let declare = |(number, operation): (usize, &str)| {
        format!("%r{} = OpSpecConstantOp {}\n", number + 1, operation.replace("%_", &format!("%r{number}")))
    };
    let text: String = operations.split(';').enumerate().map(declare).collect();
    let module = Module::parse(&assemble(&format!("{DECLARATIONS}{text}"))).unwrap();
    module.integer(module.declarations().last().unwrap().id).ok()
}

fn check(cases: &[(&str, u64)]) {
    for &(operations, expected) in cases {
        assert_eq!(value(operations), Some(expected), "{operations}");
    }
}

fn int(value: i32) -> u64 {
    (value as u32).into()
}

#[test]
fn integers() {
    check(&[
        ("%int SNegate %seven", int(-7)),
        ("%int Not %seven", int(-8)),
        ("%int IAdd %seven %minus_three", 4),
        ("%int ISub %three %seven", int(-4)),
        ("%int IMul %minus_seven %minus_three", 21),
        ("%int UDiv %minus_seven %three", 0x5555_5553),
        ("%int UMod %seven %three", 1),
        ("%int SDiv %minus_seven %three", int(-2)),
        ("%int SRem %minus_seven %three", int(-1)),
        ("%int SMod %minus_seven %three", 2),
        ("%int SMod %seven %minus_three", int(-2)),
        ("%int SMod %minus_seven %minus_three", int(-1)),
        ("%int SMod %three %minus_three", 0),
        ("%i24 SMod %odd %odd_three", 2),
        ("%i24 SDiv %odd %odd_three", 0xff_fffe),
        ("%int ShiftLeftLogical %seven %three", 56),
        ("%i8 ShiftRightLogical %byte %three", 0x1e),
        ("%i8 ShiftRightArithmetic %byte %three", 0xfe),
        ("%int BitwiseAnd %seven %minus_three", 5),
        ("%int BitwiseOr %three %minus_seven", int(-5)),
        ("%int BitwiseXor %seven %three", 4),
        ("%int SConvert %byte", int(-16)),
        ("%long SConvert %odd", -7i64 as u64),
        ("%int UConvert %byte", 0xf0),
        ("%i8 UConvert %minus_three", 0xfd),
    ]);
}

#[test]
fn comparisons_and_logic() {
    // Each compares 3 with 7, with itself and with -3.
    for (op, expected) in [
        ("IEqual", [0, 1, 0]),
        ("INotEqual", [1, 0, 1]),
        ("ULessThan", [1, 0, 1]),
        ("ULessThanEqual", [1, 1, 1]),
        ("UGreaterThan", [0, 0, 0]),
        ("UGreaterThanEqual", [0, 1, 0]),
        ("SLessThan", [1, 0, 0]),
        ("SLessThanEqual", [1, 1, 0]),
        ("SGreaterThan", [0, 0, 1]),
        ("SGreaterThanEqual", [0, 1, 1]),
    ] {
        let results = ["seven", "three", "minus_three"].map(|other| value(&format!("%bool {op} %three %{other}")));
        assert_eq!(results, expected.map(Some), "{op}");
    }
    check(&[
        ("%bool LogicalNot %true", 0),
        ("%bool LogicalAnd %true %false", 0),
        ("%bool LogicalOr %true %false", 1),
        ("%bool LogicalEqual %false %false", 1),
        ("%bool LogicalNotEqual %true %true", 0),
        ("%int Select %false %three %seven", 7),
    ]);
}

#[test]
fn floats() {
    for (operations, expected) in [
        ("%float FNegate %f7", 7.5f32),
        ("%float FAdd %f7 %f2", -5.5),
        ("%float FSub %f7 %f2", -9.5),
        ("%float FMul %f7 %f2", -15.0),
        ("%float FDiv %f7 %f2", -3.75),
        ("%float FRem %f7 %f2", -1.5),
        ("%float FMod %f7 %f2", 0.5),
        ("%float ConvertSToF %byte", -16.0),
        ("%half ConvertUToF %byte; %float FConvert %_", 240.0),
        // By way of a single, this would become a tie and be rounded down.
        ("%half FConvert %above_tie; %float FConvert %_", 1.0 + 1.0 / 1024.0),
    ] {
        check(&[(&format!("{operations}; %int Bitcast %_"), expected.to_bits().into())]);
    }
    check(&[("%int ConvertFToS %f7", int(-7)), ("%i8 ConvertFToU %f2", 2)]);
}

#[test]
fn composites() {
    check(&[
        ("%int CompositeExtract %whole 1 1 1", int(-3)),
        ("%int CompositeExtract %nothing 1 2 0", 0),
        ("%array CompositeExtract %whole 1; %int2 CompositeExtract %_ 2; %int CompositeExtract %_ 1", 7),
        ("%record CompositeInsert %other %whole 1 0; %int CompositeExtract %_ 1 0 0", 1),
        ("%record CompositeInsert %other %whole 1 0; %int CompositeExtract %_ 1 2 0", 3),
        ("%int2 CompositeInsert %one %pair 0; %long Bitcast %_", 7 << 32 | 1),
        ("%int2 VectorShuffle %pair %other 2 1; %int2 IMul %_ %pair; %long Bitcast %_", 49 << 32 | 3),
        ("%bool2 ULessThan %pair %other; %int2 Select %_ %pair %other; %long Bitcast %_", 7 << 32 | 1),
        ("%record Select %true %whole %nothing; %i8 CompositeExtract %_ 0", 0xf0),
    ]);
}

#[test]
fn addresses() {
    check(&[
        ("%to_int2 AccessChain %null %one %one; %long ConvertPtrToU %_", 16),
        ("%to_int2 InBoundsAccessChain %null %one %three; %int ConvertPtrToU %_", 32),
        ("%to_record PtrAccessChain %null %minus_three; %long ConvertPtrToU %_", -96i64 as u64),
        ("%to_int2 InBoundsPtrAccessChain %null %one %one %zero; %long ConvertPtrToU %_", 40),
        (
            "%to_int2 ConvertUToPtr %seven; %generic PtrCastToGeneric %_; %to_int2 GenericCastToPtr %_; %int ConvertPtrToU %_",
            7,
        ),
    ]);
}

#[test]
fn what_is_not_known_is_no_integer() {
    for operations in [
        "%int SMod %seven %zero",
        "%long ConvertPtrToU %variable",
        "%int CompositeExtract %pair 2",
        "%int CompositeExtract %r1 0",
        "%float FAdd %f2 %f2",
    ] {
        assert_eq!(value(operations), None, "{operations}");
    }
}
