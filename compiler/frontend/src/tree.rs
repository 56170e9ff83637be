//! The typed tree of a translation unit.
//!
//! It is checked: every conversion and every read of memory is a node, the operands of an operator have one type,
//! and scalar arithmetic on constants has been folded.

use crate::KernelSource;
use crate::builtins::Action;
use crate::constant::{Bits, Data};
use crate::source::Pos;
use crate::types::{Qualified, Qualifiers, Scalar, Signature, Type};
use std::cell::Cell;

pub struct Unit<'a> {
    /// Those that have a body, in source order.
    pub functions: Vec<&'a Function<'a>>,
    /// The variables at program scope.
    pub variables: Vec<&'a Variable<'a>>,
    pub function_count: usize,
    pub variable_count: usize,
    pub kernels: Vec<KernelSource>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Internal,
    /// A function that is only ever declared `inline`: its body serves this unit alone.
    Inline,
    External,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Automatic,
    /// Lives outside any call: at program scope, or `static`, `constant` or `local` in a function.
    Static(Linkage),
}

pub struct Variable<'a> {
    /// Counts from 0 across the unit.
    pub index: usize,
    pub name: &'a str,
    pub pos: Pos,
    /// Has an address space. An array's length may come with a later declaration or the initializer.
    pub ty: Cell<Qualified<'a>>,
    pub storage: Storage,
    /// Set once the variable is assigned to or its address is taken. Until then it only names its first value.
    pub needs_memory: Cell<bool>,
    /// What a static variable starts with. An `extern` declaration has nothing here.
    pub data: Cell<Option<&'a Data<'a>>>,
    /// The value of a read-only variable with a constant initializer, which then counts as a constant.
    pub constant: Cell<Option<&'a Data<'a>>>,
    /// Whether that initializer is more than clang folds, so that warnings must not know the value.
    pub is_veiled: Cell<bool>,
}

impl Variable<'_> {
    /// The value of a scalar or a sampler that counts as a constant.
    pub fn folded(&self) -> Option<Bits> {
        let ty = self.ty.get().ty;
        let data = self.constant.get().filter(|_| ty.scalar().is_some() || ty == Type::Sampler)?;
        data.addresses.is_empty().then(|| data.scalar(ty.element(), 0))
    }
}

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes<'a> {
    pub is_kernel: bool,
    pub is_overloadable: bool,
    pub always_inline: bool,
    pub never_inline: bool,
    pub never_returns: bool,
    pub required_size: Option<[u32; 3]>,
    pub size_hint: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
    pub vector_hint: Option<Type<'a>>,
}

impl FunctionAttributes<'_> {
    /// The attributes of two declarations together.
    pub fn union(self, other: Self) -> Self {
        Self {
            is_kernel: self.is_kernel || other.is_kernel,
            is_overloadable: self.is_overloadable || other.is_overloadable,
            always_inline: self.always_inline || other.always_inline,
            never_inline: self.never_inline || other.never_inline,
            never_returns: self.never_returns || other.never_returns,
            required_size: self.required_size.or(other.required_size),
            size_hint: self.size_hint.or(other.size_hint),
            sub_group_size: self.sub_group_size.or(other.sub_group_size),
            vector_hint: self.vector_hint.or(other.vector_hint),
        }
    }
}

#[derive(Clone)]
pub struct Function<'a> {
    /// Counts from 0 across the unit.
    pub index: usize,
    pub name: &'a str,
    pub pos: Pos,
    pub signature: &'a Signature<'a>,
    pub linkage: Cell<Linkage>,
    pub attributes: Cell<FunctionAttributes<'a>>,
    pub body: Cell<Option<&'a Body<'a>>>,
    pub is_called: Cell<bool>,
    /// The function of the same name that was declared before this one.
    pub previous_overload: Option<&'a Function<'a>>,
}

pub struct Body<'a> {
    pub pos: Pos,
    /// Of the closing brace.
    pub end: Pos,
    pub parameters: &'a [&'a Variable<'a>],
    pub statements: &'a [Stmt<'a>],
    pub label_count: u32,
}

/// A block. Its function takes the address of its captures, and then the block's own parameters.
pub struct Closure<'a> {
    pub function: &'a Function<'a>,
    /// A place that holds a structure.
    pub captures: &'a Expr<'a>,
    /// A captured pointer to private or local memory, which no other kernel can follow.
    pub unshared: Option<&'a Variable<'a>>,
}

/// The target of a `goto` or a `switch`. Counts from 0 in each function.
#[derive(Clone, Copy)]
pub struct Label(pub u32);

#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    Expression(&'a Expr<'a>),
    Declare(&'a Variable<'a>, Option<&'a [Part<'a>]>),
    Block(&'a [Stmt<'a>]),
    /// A chain of `if` and `else if`, then the last `else`.
    If(&'a [(&'a Expr<'a>, Stmt<'a>)], Option<&'a Stmt<'a>>),
    Loop(&'a Loop<'a>),
    Switch(&'a Switch<'a>),
    Label(Label),
    Goto(Label),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
}

pub struct Loop<'a> {
    /// False for `do`.
    pub tests_first: bool,
    pub condition: Option<&'a Expr<'a>>,
    pub step: Option<&'a Expr<'a>>,
    pub body: Stmt<'a>,
    pub unroll: Option<Unroll>,
}

#[derive(Clone, Copy)]
pub enum Unroll {
    Wanted,
    Never,
}

impl Unroll {
    /// The hint for a factor, which may be unstated.
    pub fn by(factor: Option<u64>) -> Self {
        if factor == Some(1) { Self::Never } else { Self::Wanted }
    }
}

pub struct Switch<'a> {
    pub value: &'a Expr<'a>,
    pub cases: &'a [(Bits, Label)],
    pub default: Option<Label>,
    pub body: Stmt<'a>,
}

/// One value of an initializer, and where in the object it goes. What no part covers is zero.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub offset: u64,
    pub value: &'a Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Type<'a>,
    /// The object's qualifiers if the expression is a place (an lvalue).
    pub place: Option<Qualifiers>,
    pub pos: Pos,
}

impl Expr<'_> {
    pub fn constant(&self) -> Option<Bits> {
        if let ExprKind::Constant(bits) = self.kind { Some(bits) } else { None }
    }

    /// The alignment of a place.
    pub fn align(&self) -> u32 {
        self.ty.qualified(self.place.unwrap_or_default()).align()
    }
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    Variable(&'a Variable<'a>),
    Dereference(&'a Expr<'a>),
    /// A field of a place, by index.
    Member(&'a Expr<'a>, usize),
    /// An unnamed automatic object, such as a compound literal.
    Temporary(&'a [Part<'a>]),
    /// Some lanes of a vector. A place if the vector is one.
    Swizzle(&'a Expr<'a>, &'a [u8]),
    /// The lane of a vector at a computed index. A place if the vector is one.
    Lane(&'a Expr<'a>, &'a Expr<'a>),

    /// A scalar, a pointer made from an integer, a sampler or the null event.
    Constant(Bits),
    Load(&'a Expr<'a>),
    /// The address of a place, or of its first element if the type says so.
    Address(&'a Expr<'a>),
    /// To the node's type, lane by lane.
    Convert(&'a Expr<'a>),
    Reinterpret(&'a Expr<'a>),
    Splat(&'a Expr<'a>),
    /// Scalars and vectors, joined.
    Vector(&'a [&'a Expr<'a>]),
    /// Lanes picked from two vectors, which are numbered as one.
    Shuffle(&'a [&'a Expr<'a>; 2], &'a [u8]),
    Negate(&'a Expr<'a>),
    Binary(BinaryOp, &'a Expr<'a>, &'a Expr<'a>),
    /// `a * b + c`, which a device may compute with one rounding.
    MultiplyAdd(&'a [&'a Expr<'a>; 3]),
    Compare(Comparison, &'a Expr<'a>, &'a Expr<'a>),
    /// Tests each operand against zero. Only scalars skip the second operand.
    Logical(LogicalOp, &'a Expr<'a>, &'a Expr<'a>),
    Not(&'a Expr<'a>),
    /// A pointer plus a `long` number of elements.
    Offset(&'a Expr<'a>, &'a Expr<'a>),
    /// A vector condition picks each lane by its sign bit.
    Conditional(&'a [&'a Expr<'a>; 3]),
    Comma(&'a Expr<'a>, &'a Expr<'a>),
    Assign(&'a Expr<'a>, &'a Expr<'a>),
    /// Stores a value that is computed from `Current`.
    Update {
        place: &'a Expr<'a>,
        value: &'a Expr<'a>,
        yields_old: bool,
    },
    /// What the place of the innermost `Update` holds.
    Current,
    Call(&'a Function<'a>, &'a [&'a Expr<'a>]),
    /// The scalar is the element of the generic type that overload resolution chose.
    Builtin(&'a Action, Scalar, &'a [&'a Expr<'a>]),
    /// As an operand of a built-in function, it stands for the closure's function.
    Block(&'a Closure<'a>),
    /// GNU's `({ ... })`.
    Statements(&'a [Stmt<'a>], Option<&'a Expr<'a>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    /// Shifts take their count modulo the width.
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LogicalOp {
    And,
    Or,
}
