//! Operations. Each lists its operands in brackets; arithmetic works lane by lane on vectors. [`Form`](crate::Form) says
//! which of them each stage has.

use crate::names::named_enum;
use crate::{Access, Atomic, Func, Global, Marker, Ordering, Pattern, Slot, Space, Type};

/// How far [`Op::PickBytes`] reaches. Wider registers move their bytes cheaply only within 128 bits.
pub const BYTE_GROUP: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane. Constants are interned per function and sit in no block.
    Const(u64),
    /// A constant whose lanes differ.
    Lanes(Pattern),
    /// A block's parameter. The entry block's are the function's.
    Param,

    /// `[x]`
    Unary(Unary),
    /// `[x, y]`, both of the result's type.
    Binary(Binary),
    /// `[x, y]`, both of the result's type.
    NonWrapping(NonWrapping),
    /// `[x, y, z]`: `x * y + z`, rounded once. Not of `f16`.
    Fma,
    /// `[x]`, of `f32`: a GPU's own approximation. Its bits are that machine's, so it is never folded.
    Estimate(Estimate),
    /// `[x, y]`
    Compare(Compare),
    /// `[condition, if_true, if_false]`. The condition has the result's lane count, or is a scalar.
    Select,
    /// `[x]`
    Convert(Convert),
    /// `[address, bytes]`. An `add` that says which operand is the pointer: memory that is reached through the
    /// result belongs to the object that `address` points into.
    PtrAdd,

    /// `[address]`, a scalar. A vector's lanes are contiguous. `bool` is never stored.
    Load(Access),
    /// `[address, value]`
    Store(Access),
    /// `[address, operands...]`, on scalars.
    Atomic(Atomic, Space, Ordering),
    Fence(Ordering),
    /// `[address]`, which need not be valid.
    Prefetch,
    /// `[arguments...]`. In group form they are at most six integers, and the result is an integer or nothing.
    Call(Func),
    /// `[address, arguments...]`: a call into the host, by the C convention, with integers as for `Call`.
    CallHost,
    /// Only in code that is made for a debugger.
    Marker(Marker),

    /// `[x]`: the same bits, cut into another number of lanes. Lane 0 is the lowest. In source and legal form only.
    Reinterpret,

    // Source form only.
    /// `[address]`: a pointer of the first space as one of the second. One of the two is generic. Null stays null.
    Cast(Space, Space),
    /// `[arguments...]`: calls a library function of scalars, which has no effect, on each lane.
    CallEach(Func),

    // Only in the code of one work-item.
    /// The address of a private variable.
    Slot(Slot),
    /// The address of a module-level variable.
    Global(Global),
    /// The address, in [`Space::Launch`], of the bytes of the kernel's nth argument.
    Argument(u32),
    /// An `i64`.
    Query(Query),
    /// `[address]`: whether it points into this space (private, local or global).
    InSpace(Space),
    /// `[to, from, bytes]`, which are equal or do not overlap. The spaces are those of `to` and `from`.
    Copy(Space, Space),
    /// `[to, byte, bytes]`
    Fill(Space),
    /// A work-group barrier, which orders all memory within the group.
    Barrier,
    SubGroup(Collective),
    /// A GPU's own time in nanoseconds, as an `i64`. A CPU asks the host.
    Clock,

    // Only on a GPU, on an image in its own layout. All that follows the handle is of `i32`, and so is a result.
    /// `[handle, x, y, z]`: the bits of this channel of a texel, which nothing writes while the kernel runs.
    Texture(Geometry, Lookup, u8),
    /// `[handle, column, y, z]`: 1, 2 or 4 bytes, zero-extended. The column is in bytes, and a multiple of that number.
    SurfaceLoad(Geometry, u8),
    /// `[handle, column, y, z, four words]`: stores the first 1, 2, 4, 8 or 16 of their bytes.
    SurfaceStore(Geometry, u8),

    // Across the lanes of vectors. Only the source form extracts, inserts and shuffles lanes of `bool`.
    /// `[scalar]`
    Splat,
    /// `[vector]`
    Extract(u16),
    /// `[vector, scalar]`
    Insert(u16),
    /// `[x, y]`: lane `i` is lane `pattern[i]` of `x` followed by `y`. Before legal form the result may
    /// have any number of lanes, so this also joins and cuts vectors.
    Shuffle(Pattern),
    /// `[table, indices]`: lane `i` is lane `indices[i]` of `table`, modulo its lane count. Indices are integers of
    /// the table's lane size. Before legal form the table may have any number of lanes.
    Permute,
    /// `[mask]`: whether any lane is set.
    Any,

    // From the vectorizer on.
    /// `[mask]` of up to 64 lanes: an `i64` with lane 0 in bit 0.
    MaskBits,
    /// `[address, mask]`: a `Load` that reads only the set lanes. The others are zero.
    MaskedLoad(Access),
    /// `[address, mask, value]`. In [unshared](Space::is_unshared) memory the clear lanes need valid addresses too, since
    /// a target may store what it finds there again.
    MaskedStore(Access),
    /// `[base, mask, indices]`: each set lane reads at `base + index * scale`, and the others are zero. The scale is
    /// 1, 2, 4 or 8, and an `i32` index is signed.
    Gather(Access, u8),
    /// `[base, mask, value, indices]`. Where addresses coincide, the highest lane wins.
    Scatter(Access, u8),
    /// `[table, indices]`, of `i8`: each lane takes a byte from its own group of [`BYTE_GROUP`] lanes, by its index
    /// modulo that number. A negative index gives zero.
    PickBytes,
    /// `[words, indices]`: each lane takes the byte of a vector of `i32` that its index names, modulo this many entries.
    /// They are 16, 32, 64, 128 or 256. In group form only.
    LookUpByte(u16),
    /// `[x, y]`, of `i16`: an `i32` for each two lanes, which is the sum of their signed products.
    DotPairs,
    /// `[x, y]`, of `i8`: an `i32` for each four lanes, which is the sum of their products. `x` is unsigned, and `y` signed.
    DotQuads,
    /// `[x, y]`, of `i8`: two `i32` for each eight lanes, which are the sum of their unsigned distances, and zero.
    SumDistances,

    // Legal form only.
    /// The address of eight bytes of zeros, for a load whose result is not wanted.
    Zeros,
    /// `[x]`: converts half of a register's lanes to a register of lanes twice as large. On a mask it is a `bitcast`.
    Widen(Convert, Half),
    /// `[low, high]`: converts two registers to one of lanes half as large. On masks it is a `bitcast`.
    Narrow(Convert),
}

named_enum! {
    /// Counting the zeros of zero gives the type's width. `fneg` and `fabs` touch only the sign bit.
    Unary {
        Clz = "clz", Ctz = "ctz", Popcount = "popcount",
        FNeg = "fneg", FAbs = "fabs", Sqrt = "sqrt",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Nearest = "nearest",
    }
}

named_enum! {
    Estimate {
        Reciprocal = "reciprocal", Sqrt = "sqrt", ReciprocalSqrt = "reciprocal_sqrt",
        Exp2 = "exp2", Log2 = "log2", Sin = "sin", Cos = "cos",
    }
}

named_enum! {
    /// What an image's third coordinate is: nothing, a layer or a depth.
    Geometry { Plane = "plane", PlaneArray = "plane_array", Volume = "volume" }
}

named_enum! {
    Lookup {
        /// Of the texel at integer coordinates within the image, whose channels are integers.
        Integers = "integers",
        /// The same, of channels that are read as floats.
        Floats = "floats",
        /// A blend of the texels around a point. The coordinates, other than a layer, are the bits of floats.
        Filtered = "filtered",
    }
}

named_enum! {
    /// Integers wrap, and shift counts are taken modulo the width. A division by zero, or one that overflows, divides
    /// by one instead. `and`, `or` and `xor` also take `bool`.
    #[derive(serde::Serialize, serde::Deserialize)]
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", SMulHi = "smulhi", UMulHi = "umulhi",
        SDiv = "sdiv", UDiv = "udiv", SRem = "srem", URem = "urem",
        And = "and", Or = "or", Xor = "xor", Shl = "shl", LShr = "lshr", AShr = "ashr", Rotl = "rotl",
        SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv",
        /// OpenCL's `fmin` and `fmax`, which ignore a NaN. Of equal operands they give `y`.
        FMin = "fmin", FMax = "fmax",
        /// `x < y ? x : y`, so `y` if either is NaN.
        FLesser = "flesser",
        /// `x > y ? x : y`, so `y` if either is NaN.
        FGreater = "fgreater",
    }
}

named_enum! {
    /// Integer arithmetic on the exact sum or difference, which is then clamped to the type's range, or halved.
    NonWrapping {
        SAddSat = "sadd_sat", UAddSat = "uadd_sat", SSubSat = "ssub_sat", USubSat = "usub_sat",
        /// `(x + y) >> 1`
        SAverage = "saverage", UAverage = "uaverage",
        /// `(x + y + 1) >> 1`
        SAverageUp = "saverage_up", UAverageUp = "uaverage_up",
    }
}

named_enum! {
    /// "Greater" is "less" with the operands swapped. Of the float tests, only `fne` holds for a NaN.
    Compare {
        Eq = "eq", Ne = "ne", SLt = "slt", SLe = "sle", ULt = "ult", ULe = "ule",
        FEq = "feq", FNe = "fne", FLt = "flt", FLe = "fle",
    }
}

named_enum! {
    /// A conversion to a float rounds to nearest even, and one to an integer toward zero.
    ///
    /// Narrow integers convert only to and from other integers of up to 32 bits, and `f16` only to and from `f32`.
    Convert {
        SExt = "sext", ZExt = "zext", Wrap = "wrap", FExtend = "fextend", FRound = "fround",
        SToF = "stof", UToF = "utof",
        /// These saturate: a value out of range gives the nearest integer, and a NaN gives zero.
        FToS = "ftos", FToU = "ftou",
        /// A NaN, or a value out of range, gives the smallest integer.
        FToSOrMin = "ftos_or_min",
        /// A NaN, or a value out of range, gives the largest integer.
        FToUOrMax = "ftou_or_max",
        Bitcast = "bitcast",
        /// The half in the low bits of an `i32`, as an `f32`.
        FromHalf = "from_half",
        /// An `f32` as a half, zero-extended to an `i32`.
        ToHalf = "to_half",
    }
}

named_enum! {
    Half { Low = "low", High = "high" }
}

named_enum! {
    /// A fact about each dimension of the range.
    Axis {
        GlobalId = "global_id", LocalId = "local_id", GroupId = "group_id", GlobalOffset = "global_offset",
        GlobalSize = "global_size", LocalSize = "local_size", EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        /// The work-item's coordinate in the loops that the vectorizer builds. All other ids derive from it.
        Lane = "lane",
    }
}

named_enum! {
    Fact {
        WorkDim = "work_dim",
        SubGroupLocalId = "sub_group_local_id", SubGroupId = "sub_group_id", SubGroupSize = "sub_group_size",
        SubGroupMaxSize = "sub_group_max_size", NumSubGroups = "num_sub_groups",
        NumEnqueuedSubGroups = "num_enqueued_sub_groups",
        /// The address of the host's state for this launch, which host functions such as `printf` take.
        Host = "host",
        /// Within the vectorizer: the address of the worker's memory.
        Frame = "frame",
        /// Within the vectorizer: the work-item's index among those that run at once, and their number.
        TileItem = "tile_item", TileItems = "tile_items",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The dimension is 0, 1 or 2.
    Axis(Axis, u8),
    Fact(Fact),
}

/// An operation among the work-items of a sub-group that are active where it stands. A sub-group has at most 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Barrier,
    /// `[condition]`: an `i64` with the bits of the active work-items for which it holds.
    Ballot,
    /// `[value, id]`: the value of the work-item whose sub-group local id is this `i32`, modulo the sub-group size.
    Shuffle,
    /// `[value]`, combined over aligned clusters of this many work-items, or over all if there are fewer.
    /// The operation must have an [identity](Binary::identity).
    Reduce(Binary, u8),
    /// `[value]`
    InclusiveScan(Binary),
    /// `[value]`
    ExclusiveScan(Binary),
}

/// What an instruction may do besides yielding its result, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Depends on its operands alone. It may be removed, repeated or run ahead of its guard.
    Pure,
    /// Reads memory. It may be removed, but may fault if it runs ahead of its guard.
    Reads,
    /// Writes the memory that its operands name.
    Writes,
    /// Stays as and where it is, and may read or write any memory whose address has escaped.
    Ordered,
}

impl Op {
    pub fn effect(self) -> Effect {
        use Op::*;
        match self {
            _ if self.access().is_some_and(|access| access.volatile) => Effect::Ordered,
            Load(Access { space: Space::Launch, .. }) => Effect::Pure,
            Load(_) | MaskedLoad(_) | Gather(..) | Texture(..) => Effect::Reads,
            Store(_) | MaskedStore(_) | Scatter(..) | Copy(..) | Fill(_) | SurfaceStore(..) => Effect::Writes,
            Atomic(..) | Fence(_) | Prefetch | Call(_) | CallHost | Barrier | SubGroup(_) | Clock => Effect::Ordered,
            // No analysis of addresses sees that it may read what a `SurfaceStore` has written.
            SurfaceLoad(..) => Effect::Ordered,
            Marker(_) => Effect::Ordered,
            _ => Effect::Pure,
        }
    }

    pub fn access(self) -> Option<Access> {
        use Op::*;
        match self {
            Load(access) | Store(access) | MaskedLoad(access) | MaskedStore(access) => Some(access),
            Gather(access, _) | Scatter(access, _) => Some(access),
            _ => None,
        }
    }

    /// The spaces that a load, a store, an atomic, a copy or a fill names, for its first operands in turn.
    pub fn spaces_mut(&mut self) -> [Option<&mut Space>; 2] {
        use Op::*;
        match self {
            Load(Access { space, .. }) | Store(Access { space, .. }) | Atomic(_, space, _) | Fill(space) => {
                [Some(space), None]
            }
            Copy(to, from) => [Some(to), Some(from)],
            _ => [None, None],
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Lanes(_))
    }

    /// Whether the set of work-items that reach it together matters, so that no pass may change that set.
    pub fn is_convergent(self) -> bool {
        matches!(self, Op::Barrier | Op::SubGroup(_))
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }

    /// Whether applying it again with the same `y` changes nothing.
    pub fn is_idempotent(self) -> bool {
        use Binary::*;
        matches!(self, And | Or | SMin | SMax | UMin | UMax | FMin | FMax | FLesser | FGreater)
    }

    pub fn is_float(self) -> bool {
        use Binary::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax | FLesser | FGreater)
    }

    /// The `y` for which `x op y` is `x`, for every `x` that is not a NaN.
    pub fn identity(self, ty: Type) -> Option<u64> {
        use Binary::*;
        Some(match self {
            Add | Sub | Or | Xor | UMax | Shl | LShr | AShr | Rotl | FSub => 0,
            Mul | SDiv | UDiv => 1,
            And | UMin => ty.ones(),
            SMin => ty.ones() >> 1,
            SMax => (ty.ones() >> 1) + 1,
            FAdd => ty.float_bits(-0.0),
            FMul | FDiv => ty.float_bits(1.0),
            FMin | FLesser => ty.float_bits(f64::INFINITY),
            FMax | FGreater => ty.float_bits(f64::NEG_INFINITY),
            SMulHi | UMulHi | SRem | URem => return None,
        })
    }
}

impl NonWrapping {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SAddSat | Self::SSubSat | Self::SAverage | Self::SAverageUp)
    }
}

impl Compare {
    pub fn is_float(self) -> bool {
        matches!(self, Compare::FEq | Compare::FNe | Compare::FLt | Compare::FLe)
    }
}
