//! The operands of the instructions that OpenCL uses.
//!
//! A shape has a letter per operand. It opens with `T` for a result type and a result, `R` for a result alone, or `-`.
//! Then `i` is an id, `l` a literal and `s` a string, and those after `|` are optional. A capital takes all that is
//! left: `I` ids, `L` literals, `P` pairs of an id and a literal, `M` memory operands, `W` a switch's cases, `E` an
//! extended instruction's operands and `O` those of the opcode before it.

use crate::{Id, Module, Result, invalid, unsupported};
use spirv::{MemoryAccess, Op, OpenclStd100Op as Std};

/// An instruction. `args` has at least the operands that its opcode requires.
#[derive(Clone, Copy, Debug)]
pub struct Inst<'m> {
    pub op: Op,
    pub ty: Id,
    pub id: Id,
    pub args: &'m [u32],
}

fn shape(op: Op) -> Option<&'static [u8]> {
    use Op::*;
    Some(match op {
        Nop | NoLine | FunctionEnd | Return | Unreachable => b"-",
        SourceContinued | SourceExtension | Extension | ModuleProcessed => b"-s",
        Source => b"-ll|is",
        Name => b"-is",
        MemberName => b"-ils",
        String | ExtInstImport | TypeOpaque => b"Rs",
        Line => b"-ill",
        ExtInst | ExtInstWithForwardRefsKHR => b"Til|E",
        MemoryModel => b"-ll",
        EntryPoint => b"-lis|I",
        Capability => b"-l",
        ExecutionMode | Decorate | DecorateString => b"-il|L",
        ExecutionModeId | DecorateId => b"-il|I",
        MemberDecorate | MemberDecorateString => b"-ill|L",
        GroupDecorate => b"-i|I",
        GroupMemberDecorate => b"-i|P",
        TypeVoid | TypeBool | TypeSampler | TypeEvent | TypeDeviceEvent | TypeReserveId | TypeQueue
        | DecorationGroup | Label => b"R",
        TypeInt => b"Rll",
        TypeFloat | TypePipe => b"Rl|l",
        TypeVector => b"Ril",
        TypeImage => b"Rillllll|l",
        TypeArray => b"Rii",
        TypeSampledImage | TypeRuntimeArray | TypeFunction | AliasScopeDeclINTEL => b"Ri|I",
        TypeStruct | AliasDomainDeclINTEL | AliasScopeListDeclINTEL => b"R|I",
        TypePointer => b"Rli",
        TypeForwardPointer | SelectionMerge | LifetimeStart | LifetimeStop => b"-il",
        Undef | ConstantTrue | ConstantFalse | ConstantNull | SpecConstantTrue | SpecConstantFalse
        | FunctionParameter => b"T",
        Constant | SpecConstant => b"Tl|L",
        ConstantComposite | SpecConstantComposite | CompositeConstruct | Phi => b"T|I",
        ConstantCompositeContinuedINTEL | SpecConstantCompositeContinuedINTEL => b"-|I",
        ConstantSampler => b"Tlll",
        SpecConstantOp => b"Tl|O",
        Function => b"Tli",
        Variable => b"Tl|i",
        FunctionCall | AccessChain | InBoundsAccessChain => b"Ti|I",
        PtrAccessChain | InBoundsPtrAccessChain => b"Tii|I",
        Load => b"Ti|M",
        Store | CopyMemory => b"-ii|M",
        CopyMemorySized => b"-iii|M",
        CompositeExtract => b"Ti|L",
        VectorShuffle | CompositeInsert => b"Tii|L",
        ImageSampleExplicitLod | ImageRead => b"Tii|lI",
        ImageWrite => b"-iii|lI",
        GenericCastToPtrExplicit => b"Til",
        SDot | UDot | SUDot => b"Tii|l",
        SDotAccSat | UDotAccSat | SUDotAccSat => b"Tiii|l",
        LoopMerge => b"-iil|L",
        LoopControlINTEL => b"-|L",
        BranchConditional => b"-iii|L",
        Switch => b"-ii|W",
        Branch | ReturnValue | AssumeTrueKHR => b"-i",
        MemoryBarrier | SubgroupBlockWriteINTEL => b"-ii",
        ControlBarrier | GroupWaitEvents | AtomicFlagClear | SubgroupImageBlockWriteINTEL => b"-iii",
        AtomicStore => b"-iiii",
        CopyObject
        | CopyLogical
        | GenericPtrMemSemantics
        | SizeOf
        | Image
        | ImageQueryFormat
        | ImageQueryOrder
        | ImageQuerySize
        | ImageQueryLevels
        | ImageQuerySamples
        | ConvertFToU
        | ConvertFToS
        | ConvertSToF
        | ConvertUToF
        | UConvert
        | SConvert
        | FConvert
        | ConvertPtrToU
        | SatConvertSToU
        | SatConvertUToS
        | ConvertUToPtr
        | PtrCastToGeneric
        | GenericCastToPtr
        | Bitcast
        | SNegate
        | FNegate
        | Any
        | All
        | IsNan
        | IsInf
        | IsFinite
        | IsNormal
        | SignBitSet
        | LogicalNot
        | Not
        | BitReverse
        | BitCount
        | GroupNonUniformElect
        | SubgroupBlockReadINTEL
        | ArithmeticFenceEXT => b"Ti",
        VectorExtractDynamic
        | SampledImage
        | ImageQuerySizeLod
        | IAdd
        | FAdd
        | ISub
        | FSub
        | IMul
        | FMul
        | UDiv
        | SDiv
        | FDiv
        | UMod
        | SRem
        | SMod
        | FRem
        | FMod
        | VectorTimesScalar
        | Dot
        | IAddCarry
        | ISubBorrow
        | UMulExtended
        | SMulExtended
        | LessOrGreater
        | Ordered
        | Unordered
        | LogicalEqual
        | LogicalNotEqual
        | LogicalOr
        | LogicalAnd
        | IEqual
        | INotEqual
        | UGreaterThan
        | SGreaterThan
        | UGreaterThanEqual
        | SGreaterThanEqual
        | ULessThan
        | SLessThan
        | ULessThanEqual
        | SLessThanEqual
        | FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual
        | ShiftRightLogical
        | ShiftRightArithmetic
        | ShiftLeftLogical
        | BitwiseOr
        | BitwiseXor
        | BitwiseAnd
        | GroupAll
        | GroupAny
        | GroupNonUniformAll
        | GroupNonUniformAny
        | GroupNonUniformAllEqual
        | GroupNonUniformBroadcastFirst
        | GroupNonUniformBallot
        | GroupNonUniformInverseBallot
        | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB
        | PtrEqual
        | PtrNotEqual
        | PtrDiff
        | SubgroupShuffleINTEL
        | SubgroupShuffleXorINTEL
        | SubgroupImageBlockReadINTEL
        | ExpectKHR => b"Tii",
        VectorInsertDynamic
        | Select
        | BitFieldSExtract
        | BitFieldUExtract
        | AtomicLoad
        | AtomicIIncrement
        | AtomicIDecrement
        | AtomicFlagTestAndSet
        | GroupBroadcast
        | GroupNonUniformBroadcast
        | GroupNonUniformBallotBitExtract
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown
        | SubgroupShuffleDownINTEL
        | SubgroupShuffleUpINTEL
        | FmaKHR => b"Tiii",
        GroupNonUniformRotateKHR => b"Tiii|i",
        BitFieldInsert | AtomicExchange | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax
        | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor | AtomicFMinEXT | AtomicFMaxEXT | AtomicFAddEXT => b"Tiiii",
        AtomicCompareExchange | AtomicCompareExchangeWeak | GroupAsyncCopy => b"Tiiiiii",
        GroupIAdd
        | GroupFAdd
        | GroupFMin
        | GroupUMin
        | GroupSMin
        | GroupFMax
        | GroupUMax
        | GroupSMax
        | GroupIMulKHR
        | GroupFMulKHR
        | GroupBitwiseAndKHR
        | GroupBitwiseOrKHR
        | GroupBitwiseXorKHR
        | GroupLogicalAndKHR
        | GroupLogicalOrKHR
        | GroupLogicalXorKHR
        | GroupNonUniformBallotBitCount
        | GroupNonUniformIAdd
        | GroupNonUniformFAdd
        | GroupNonUniformIMul
        | GroupNonUniformFMul
        | GroupNonUniformSMin
        | GroupNonUniformUMin
        | GroupNonUniformFMin
        | GroupNonUniformSMax
        | GroupNonUniformUMax
        | GroupNonUniformFMax
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd
        | GroupNonUniformLogicalOr
        | GroupNonUniformLogicalXor => b"Tili|i",
        _ => return None,
    })
}

/// How many words the string at the start of `words` takes, with its terminator.
fn string_words(words: &[u32]) -> Option<usize> {
    words.iter().position(|word| word.to_le_bytes().contains(&0)).map(|last| last + 1)
}

/// The string at the start of `words`, and the words after it.
pub(crate) fn string(words: &[u32]) -> (String, &[u32]) {
    let (text, rest) = words.split_at(string_words(words).unwrap_or(words.len()));
    let bytes: Vec<u8> = text.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), rest)
}

impl<'m> Inst<'m> {
    /// The instruction at the start of `words`, and its length. One that has no shape seems to have no result.
    pub(crate) fn decode(words: &'m [u32]) -> Result<(Self, usize)> {
        let (opcode, length) = (words[0] & 0xffff, (words[0] >> 16) as usize);
        let op = Op::from_u32(opcode).ok_or_else(|| invalid!("unknown opcode {opcode}"))?;
        let inst = match (shape(op).map_or(b'-', |shape| shape[0]), words.get(1..length)) {
            (b'T', Some(&[ty @ 1..=u32::MAX, id @ 1..=u32::MAX, ref args @ ..])) => Self { op, ty, id, args },
            (b'R', Some(&[id @ 1..=u32::MAX, ref args @ ..])) => Self { op, ty: 0, id, args },
            (b'-', Some(args)) => Self { op, ty: 0, id: 0, args },
            _ => return Err(invalid!("Op{op:?} is cut short, or has 0 for its result or its type")),
        };
        Ok((inst, length))
    }

    pub(crate) fn check_operands(self) -> Result<()> {
        let mut required = shape(self.op).into_iter().flat_map(|shape| &shape[1..]).take_while(|&&kind| kind != b'|');
        let step = |rest: &'m [u32], &kind: &u8| rest.get(if kind == b's' { string_words(rest)? } else { 1 }..);
        required.try_fold(self.args, step).map(drop).ok_or_else(|| invalid!("Op{:?} lacks an operand", self.op))
    }

    /// The instruction that an `OpSpecConstantOp` wraps.
    pub fn wrapped(self) -> Result<Self> {
        let op = Op::from_u32(self.args[0]).filter(|&op| op != self.op && shape(op).is_some_and(|s| s[0] == b'T'));
        let op = op.ok_or_else(|| invalid!("opcode {} is no constant operation", self.args[0]))?;
        let inst = Self { op, args: &self.args[1..], ..self };
        inst.check_operands().map(|()| inst)
    }

    /// The string that starts at this operand.
    pub fn string(self, operand: usize) -> String {
        string(&self.args[operand..]).0
    }

    /// The positions in `args` of the operands that are ids. An extended instruction is taken to be of `OpenCL.std`.
    pub(crate) fn id_operands(self, module: &Module) -> Result<smallvec::SmallVec<[usize; 8]>> {
        let shape = shape(self.op).ok_or_else(|| unsupported!("linking a module with Op{:?}", self.op))?;
        let (mut ids, mut at, end) = (smallvec::SmallVec::new(), 0, self.args.len());
        for &kind in &shape[1..] {
            match kind {
                _ if at >= end => break,
                b'i' => ids.push(at),
                b'|' => continue,
                b's' => at += string_words(&self.args[at..]).map_or(0, |words| words - 1),
                b'I' => ids.extend(at..end),
                b'P' => ids.extend((at..end).step_by(2)),
                b'W' => {
                    let literal = module.type_of(self.args[0])?.size.div_ceil(4) as usize;
                    ids.extend((at + literal..end).step_by(literal + 1));
                }
                b'M' => {
                    while let Some(&mask) = self.args.get(at) {
                        let mask = MemoryAccess::from_bits_truncate(mask);
                        let plain = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL;
                        let with_id = mask - plain - MemoryAccess::ALIGNED - MemoryAccess::NON_PRIVATE_POINTER;
                        let first = at + 1 + usize::from(mask.contains(MemoryAccess::ALIGNED));
                        at = first + with_id.iter().count();
                        ids.extend(first..at.min(end));
                    }
                }
                b'E' => {
                    use Std::*;
                    let with_literal =
                        [vloadn, vload_halfn, vloada_halfn, vstore_half_r, vstore_halfn_r, vstorea_halfn_r];
                    ids.extend(at..end - usize::from(with_literal.iter().any(|&op| op as u32 == self.args[1])));
                }
                b'O' => ids.extend(self.wrapped()?.id_operands(module)?.iter().map(|position| position + 1)),
                _ => {}
            }
            at += 1;
        }
        Ok(ids)
    }
}
