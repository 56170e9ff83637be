//! The tree of a generated program.
//!
//! Expressions have no side effects, and each has exactly its stated type in the printed source. A function declares
//! all its variables at its start, so a `goto` may lead anywhere. No function is recursive.

use crate::case::{Argument, Launch, Memory};
use crate::number::{Number, Scalar};

pub const MAX_LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A scalar, or a vector of so many lanes.
    Number(Scalar, usize),
    /// Only ever cast to and from `int`.
    Bool,
    Pointer(Space, Scalar),
    /// As a value, an array is a pointer to its first element.
    Array(Space, Scalar, usize),
    /// The program's one structure.
    Struct,
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Number(scalar, 1)
    }
}

impl Type {
    /// The type of a lane, an element or a pointee. Anything else is taken as bytes.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Number(scalar, _) | Self::Pointer(_, scalar) | Self::Array(_, scalar, _) => scalar,
            Self::Bool | Self::Struct => Scalar::UChar,
        }
    }

    pub fn lanes(self) -> usize {
        if let Self::Number(_, lanes) = self { lanes } else { 1 }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(..))
    }

    /// As many lanes of another scalar.
    pub fn with(self, scalar: Scalar) -> Self {
        Self::Number(scalar, self.lanes())
    }

    pub fn space(self) -> Space {
        if let Self::Pointer(space, _) | Self::Array(space, ..) = self { space } else { Space::Private }
    }
}

/// Declares an enumeration along with how OpenCL C spells each member.
macro_rules! spelled {
    ($name:ident { $($member:ident = $spelling:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($member,)*
        }

        impl $name {
            pub fn spelling(self) -> &'static str {
                [$($spelling),*][self as usize]
            }
        }
    };
}

mod atomic;

pub use atomic::*;

spelled! { Op {
    Add = "+", Sub = "-", Mul = "*", Div = "/", Rem = "%", Negate = "-",
    And = "&", Or = "|", Xor = "^", Complement = "~", Shl = "<<", Shr = ">>",
    Eq = "==", Ne = "!=", Lt = "<", Le = "<=", Gt = ">", Ge = ">=", Both = "&&", Either = "||", Not = "!",
    Min = "min", Max = "max", Clamp = "clamp", Abs = "abs", Clz = "clz", Popcount = "popcount", Rotate = "rotate",
    MulHi = "mul_hi", AddSat = "add_sat", SubSat = "sub_sat", Hadd = "hadd", Any = "any", All = "all",
    Rhadd = "rhadd", AbsDiff = "abs_diff", Select = "select", Bitselect = "bitselect",
    Fmin = "fmin", Fmax = "fmax", Fabs = "fabs", Sqrt = "sqrt", Fma = "fma",
    Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint",
}}

spelled! { Query {
    GlobalId = "get_global_id", GlobalSize = "get_global_size", GlobalOffset = "get_global_offset",
    LocalId = "get_local_id", LocalSize = "get_local_size", GroupId = "get_group_id", GroupCount = "get_num_groups",
    GlobalLinearId = "get_global_linear_id", LocalLinearId = "get_local_linear_id",
    SubGroupId = "get_sub_group_id", SubGroupLocalId = "get_sub_group_local_id", SubGroupSize = "get_sub_group_size",
}}

impl Query {
    pub fn is_of_sub_groups(self) -> bool {
        matches!(self, Self::SubGroupId | Self::SubGroupLocalId | Self::SubGroupSize)
    }
}

spelled! { Combine {
    Add = "add", Min = "min", Max = "max", And = "and", Or = "or", Xor = "xor", Sub = "sub", Exchange = "xchg",
    Mul = "mul",
}}

spelled! { Group {
    Work = "work_group", Sub = "sub_group",
}}

spelled! { Collective {
    Reduce = "reduce", InclusiveScan = "scan_inclusive", ExclusiveScan = "scan_exclusive",
    Any = "any", All = "all", Broadcast = "broadcast", Shuffle = "shuffle",
}}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub operands: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// The bits of every lane.
    Constant(u64),
    Variable(usize),
    /// One of [`Program::globals`].
    Global(usize),
    Field(usize),
    /// `pointer[index]`, or with several lanes `vloadN(0, pointer + index)`.
    Element,
    /// `((floatN *)pointer)[index]` if it is aligned, and otherwise `vloadN(index, pointer)`.
    Vector {
        is_aligned: bool,
    },
    /// The pointer in `table[index]`. With a third operand, the table holds its distance from that pointer.
    StoredPointer,
    Swizzle(Vec<usize>),
    /// `shuffle` or `shuffle2`: one or two vectors, and the numbers of the lanes to take.
    Shuffle,
    /// A vector from one scalar, from one for each lane, or from two halves.
    Compose,
    Address,
    /// `pointer + index`.
    Offset,
    Cast,
    Saturate,
    Reinterpret,
    /// Its operand, in which the driver may take denormals for zero. Only an [`Outcome::Stable`] buffer gets the
    /// result.
    MayFlush,
    /// With its dimension, if it takes one.
    Query(Query, Option<usize>),
    Apply(Op),
    /// `condition ? then : otherwise`.
    Choose,
}

impl Expr {
    pub fn new<const N: usize>(kind: ExprKind, ty: impl Into<Type>, operands: [Self; N]) -> Self {
        Self { kind, ty: ty.into(), operands: operands.into() }
    }

    pub fn number(ty: impl Into<Type>, value: impl Into<i128>) -> Self {
        let ty = ty.into();
        Self::new(ExprKind::Constant(ty.scalar().encode(Number::Integer(value.into()))), ty, [])
    }

    pub fn query(query: Query, dimension: Option<usize>) -> Self {
        let scalar = if query.is_of_sub_groups() { Scalar::UInt } else { Scalar::ULong };
        Self::new(ExprKind::Query(query, dimension), scalar, [])
    }

    pub fn cast(self, ty: impl Into<Type>) -> Self {
        let ty = ty.into();
        if self.ty == ty { self } else { Self::new(ExprKind::Cast, ty, [self]) }
    }

    /// An operation on two values of one type. A comparison gives what it does in OpenCL C.
    pub fn op(self, op: Op, other: Self) -> Self {
        let ty = match op {
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge if self.ty.lanes() == 1 => Scalar::Int.into(),
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => self.ty.with(self.ty.scalar().integer(true)),
            _ => self.ty,
        };
        Self::new(ExprKind::Apply(op), ty, [self, other])
    }

    /// An operation with a constant.
    pub fn by(self, op: Op, value: impl Into<i128>) -> Self {
        let constant = Self::number(self.ty, value);
        self.op(op, constant)
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        Self::new(ExprKind::Choose, then.ty, [self, then, otherwise])
    }

    pub fn element(self, index: Self) -> Self {
        Self::new(ExprKind::Element, self.ty.scalar(), [self, index])
    }

    /// The `index`th vector of so many lanes.
    pub fn vector(self, index: Self, lanes: usize, is_aligned: bool) -> Self {
        let kind = if lanes == 1 { ExprKind::Element } else { ExprKind::Vector { is_aligned } };
        Self::new(kind, Type::Number(self.ty.scalar(), lanes), [self, index])
    }

    /// The address of an element.
    pub fn address(self) -> Self {
        Self::new(ExprKind::Address, Type::Pointer(self.operands[0].ty.space(), self.ty.scalar()), [self])
    }

    pub fn offset(self, index: Self) -> Self {
        Self::new(ExprKind::Offset, Type::Pointer(self.ty.space(), self.ty.scalar()), [self, index])
    }

    pub fn lane(self, lane: usize) -> Self {
        if self.ty.lanes() == 1 { self } else { Self::new(ExprKind::Swizzle(vec![lane]), self.ty.scalar(), [self]) }
    }

    /// Visits this expression and all within it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.visit(visit));
    }

    /// Visits, from the outside in, the expressions that another of their type could replace.
    fn edit_values(&mut self, is_place: bool, edit: &mut impl FnMut(&mut Self)) {
        if !is_place {
            edit(self);
        }
        let holds_place = self.kind == ExprKind::Address || is_place && matches!(self.kind, ExprKind::Swizzle(_));
        self.operands.iter_mut().for_each(|operand| operand.edit_values(holds_place, edit));
    }
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    /// The place that it assigns to.
    pub target: Option<Expr>,
    pub operands: Vec<Expr>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Assign,
    /// Has two blocks.
    If,
    /// The target is the counter. The operands are its first value, the condition and its next value.
    For,
    While,
    DoWhile,
    /// One label for each block. `None` is the default.
    Switch(Vec<Option<i32>>),
    Break,
    Continue,
    Return,
    Label(usize),
    Goto(usize),
    Barrier,
    Call(usize),
    /// The operands are an address and a value. The target gets what was there before.
    Atomic(Combine, Means),
    AtomicLoad(Ordering),
    AtomicStore(Ordering),
    Fence(Ordering),
    /// Draws the next number from a counter, runs its block, and then adds one to the mark of that number. Who draws
    /// which number is open, but the marks are not. The operands are the addresses of the marks and of the counter.
    Ticket {
        means: Means,
        mark_count: usize,
    },
    /// Waits until the cell so far before its own is filled in this launch, and gives the target its number. Then
    /// fills its own cell from that number and a value. The operands are the cells, its own, the distance and the
    /// value.
    Relay(Poll),
    /// The operands are a value and, where one work-item's is fetched, that one's id.
    Collective(Group, Collective, Option<Combine>),
}

impl Statement {
    pub fn new<const N: usize>(kind: StatementKind, operands: [Expr; N]) -> Self {
        Self { kind, target: None, operands: operands.into(), blocks: Vec::new() }
    }

    pub fn assign(target: Expr, value: Expr) -> Self {
        Self::new(StatementKind::Assign, [value]).to(target)
    }

    pub fn when(condition: Expr, then: Block) -> Self {
        Self::new(StatementKind::If, [condition]).around(vec![then, Vec::new()])
    }

    /// `for (counter = first; counter < limit; counter += step)`.
    pub fn count(counter: Expr, [first, limit, step]: [Expr; 3], body: Block) -> Self {
        let operands = [first, counter.clone().op(Op::Lt, limit), counter.clone().op(Op::Add, step)];
        Self::new(StatementKind::For, operands).to(counter).around(vec![body])
    }

    pub fn to(self, target: Expr) -> Self {
        Self { target: Some(target), ..self }
    }

    pub fn around(self, blocks: Vec<Block>) -> Self {
        Self { blocks, ..self }
    }
}

/// Visits the statements of a block and all within them.
pub fn visit_statements<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks.iter().for_each(|inner| visit_statements(inner, visit));
    }
}

/// Visits every expression of a block's statements.
pub fn visit_expressions<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Expr)) {
    visit_statements(block, &mut |statement| {
        statement.target.iter().chain(&statement.operands).for_each(|expression| expression.visit(visit));
    });
}

/// Visits a block and then, as the edit left them, all within it.
pub fn edit_blocks(block: &mut Block, edit: &mut impl FnMut(&mut Block)) {
    edit(block);
    block.iter_mut().flat_map(|statement| &mut statement.blocks).for_each(|inner| edit_blocks(inner, edit));
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    /// The bits of its first scalars; the rest are zero. With none, the variable starts undefined.
    pub initial: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The parameters come first.
    pub variables: Vec<Variable>,
    pub parameter_count: usize,
    pub result: Option<Type>,
    pub is_noinline: bool,
    pub body: Block,
}

#[derive(Clone)]
pub struct Buffer {
    pub memory: Memory,
    /// The formula of its first contents.
    pub formula: String,
    pub outcome: Outcome,
}

/// What is known of a buffer's last contents.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Exact,
    /// The driver has a choice, and must make the same one on every launch.
    Stable,
    /// Nothing: it holds pointers.
    Addresses,
}

#[derive(Clone, Default)]
pub struct Program {
    /// The members of the structure: numbers and private arrays.
    pub fields: Vec<Type>,
    /// Each calls only earlier ones. The last is the kernel.
    pub functions: Vec<Function>,
    /// The variables at program scope.
    pub globals: Vec<Variable>,
    /// Stores of pointers, which a kernel of one work-item makes ahead of each run. It has the kernel's parameters.
    pub setup: Block,
    pub buffers: Vec<Buffer>,
    pub launch: Launch,
    /// The arguments of one more launch over the same range, which code specialized on the first must not serve.
    pub encore: Option<Vec<Argument>>,
    /// Whether buffers that are passed once are declared `restrict`.
    pub is_restricted: bool,
    /// Whether it is built with `-cl-denorms-are-zero`.
    pub flushes_denormals: bool,
    pub sub_group_size: usize,
}

impl Program {
    pub fn size_of(&self, ty: Type) -> usize {
        match ty {
            Type::Number(scalar, lanes) => scalar.size() * lanes.next_power_of_two(),
            Type::Bool | Type::Pointer(..) => size_of::<u64>(),
            Type::Array(_, scalar, length) => scalar.size() * length,
            Type::Struct => self.field_offset(self.fields.len()),
        }
    }

    /// For the field after the last, the size of the structure.
    pub fn field_offset(&self, field: usize) -> usize {
        let alignment = |ty: &Type| self.size_of(ty.with(ty.scalar()));
        let end =
            self.fields[..field].iter().fold(0, |at: usize, ty| at.next_multiple_of(alignment(ty)) + self.size_of(*ty));
        let widest = || self.fields.iter().map(alignment).max().unwrap_or(1);
        end.next_multiple_of(self.fields.get(field).map_or_else(widest, alignment))
    }

    /// The arguments of each kind of launch, and how often it is made.
    pub fn runs(&self) -> impl Iterator<Item = (&[Argument], usize)> {
        [(&self.launch.arguments[..], self.launch.times)]
            .into_iter()
            .chain(self.encore.as_deref().map(|last| (last, 1)))
    }

    pub fn edit_blocks(&mut self, edit: &mut impl FnMut(&mut Block)) {
        self.functions.iter_mut().for_each(|function| edit_blocks(&mut function.body, edit));
    }

    /// Visits the expressions that another of their type could replace.
    pub fn edit_values(&mut self, edit: &mut impl FnMut(&mut Expr)) {
        self.edit_blocks(&mut |block| {
            for statement in block {
                statement.target.iter_mut().for_each(|target| target.edit_values(true, edit));
                statement.operands.iter_mut().for_each(|operand| operand.edit_values(false, edit));
            }
        });
    }

    /// The kernel and the functions that it reaches, callers first.
    pub fn live_functions(&self) -> Vec<usize> {
        let mut called = vec![self.functions.len() - 1];
        let mut is_live = |index: &usize| {
            let is_called = called.contains(index);
            visit_statements(&self.functions[*index].body, &mut |statement| match statement.kind {
                StatementKind::Call(callee) if is_called => called.push(callee),
                _ => {}
            });
            is_called
        };
        (0..self.functions.len()).rev().filter(&mut is_live).collect()
    }

    /// Removes each `goto` that has lost its label, and empties each function that has lost its callers.
    pub fn tidy(&mut self) {
        let live = self.live_functions();
        for (index, function) in self.functions.iter_mut().enumerate() {
            if !live.contains(&index) {
                function.body.clear();
            }
            let mut kinds = Vec::new();
            visit_statements(&function.body, &mut |statement| kinds.push(statement.kind.clone()));
            edit_blocks(&mut function.body, &mut |block| {
                block.retain(|statement| match statement.kind {
                    StatementKind::Goto(label) => kinds.contains(&StatementKind::Label(label)),
                    _ => true,
                });
            });
        }
    }
}
