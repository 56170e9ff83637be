//! The rules of OpenCL C for expressions. The parser calls these to build each node of the tree.
//!
//! A method takes its operands as the parser made them, places included, and reads them if it needs their values.

mod access;
mod call;
mod candidates;
mod constants;
mod convert;
mod enqueue;
mod flow;
mod format;
mod operators;

pub use call::Callee;
pub use enqueue::EnqueueFunction;
pub use flow::{Arm, Flow};
pub use operators::known_truth;

use crate::AddressSpace;
use crate::constant::{Bits, Data, Evaluator, fold};
use crate::context::Context;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Pos;
use crate::tree::{Expr, ExprKind, Linkage, Storage, Variable};
use crate::types::{Array, Qualified, Qualifiers, Scalar, Type};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell};

pub type Node<'a> = &'a Expr<'a>;

pub struct Checker<'a, 'c> {
    pub cx: &'c mut Context<'a>,
    pub evaluator: Evaluator<'a>,
    /// The state of `FP_CONTRACT`.
    pub contracts: bool,
    pub variable_count: usize,
    pub flow: Flow<'a>,
    /// The last floating-point literal, with its sign. The tree cannot tell it from a folded expression.
    pub float_literal: Option<Node<'a>>,
    /// The elements whose constant indices are out of range, each with that index and its array's type.
    bad_indices: FxHashMap<*const Expr<'a>, (i128, Type<'a>)>,
    /// `ndrange_t`, once it has been named.
    range_type: OnceCell<Type<'a>>,
}

impl<'a, 'c> Checker<'a, 'c> {
    pub fn new(cx: &'c mut Context<'a>) -> Self {
        Self {
            evaluator: Evaluator::new(cx.arena),
            cx,
            contracts: true,
            variable_count: 0,
            flow: Flow::default(),
            float_literal: None,
            bad_indices: FxHashMap::default(),
            range_type: OnceCell::new(),
        }
    }

    pub fn node(&self, kind: ExprKind<'a>, ty: Type<'a>, pos: Pos) -> Node<'a> {
        self.cx.arena.alloc(Expr { kind, ty, place: None, pos })
    }

    pub fn place(&self, kind: ExprKind<'a>, ty: Qualified<'a>, pos: Pos) -> Node<'a> {
        self.cx.arena.alloc(Expr { kind, ty: ty.ty, place: Some(ty.qualifiers), pos })
    }

    pub fn constant(&self, bits: Bits, ty: Type<'a>, pos: Pos) -> Node<'a> {
        self.node(ExprKind::Constant(bits), ty, pos)
    }

    /// Hides a constant that clang does not fold, so that no warning rests on its value. It still counts as one wherever
    /// the language demands a constant.
    fn veiled(&self, value: Node<'a>) -> Node<'a> {
        if value.constant().is_some() { self.node(ExprKind::Convert(value), value.ty, value.pos) } else { value }
    }

    pub fn variable(&mut self, name: &'a str, ty: Qualified<'a>, storage: Storage, pos: Pos) -> &'a Variable<'a> {
        self.variable_count += 1;
        self.cx.arena.alloc(Variable {
            index: self.variable_count - 1,
            name,
            pos,
            ty: Cell::new(ty),
            storage,
            needs_memory: Cell::new(ty.ty.is_aggregate() || ty.qualifiers.is_volatile),
            data: Cell::new(None),
            constant: Cell::new(None),
            is_veiled: Cell::new(false),
        })
    }

    /// A string literal. `bytes` has no terminator.
    pub fn string(&mut self, bytes: &[u8], pos: Pos) -> Result<Node<'a>> {
        let array = self.array_of(Type::CHAR, Some(bytes.len() as u64 + 1), pos)?;
        let ty = array.qualified(Qualifiers::in_space(AddressSpace::Constant));
        let variable = self.variable("", ty, Storage::Static(Linkage::Internal), pos);
        let data = &*self.cx.arena.alloc(Data { bytes: self.cx.arena.alloc_slice_copy(bytes), addresses: &[] });
        variable.data.set(Some(data));
        variable.constant.set(Some(data));
        Ok(self.place(ExprKind::Variable(variable), ty, pos))
    }

    pub fn pointer_to(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        pointee.qualifiers.space.get_or_insert(self.cx.dialect.default_pointee_space());
        // One object may be better aligned than its type is, but the pointer can move on to others.
        pointee.qualifiers.align.take_if(|&mut align| align >= pointee.ty.align());
        Type::Pointer(self.cx.arena.alloc(pointee))
    }

    pub fn array_of(&self, element: Type<'a>, length: Option<u64>, pos: Pos) -> Result<Type<'a>> {
        if !element.is_complete() || element.is_handle() {
            fail!(pos, "there can be no array of '{element}'");
        }
        if element.size().max(1).saturating_mul(length.unwrap_or(0)) > limits::OBJECT_BYTES {
            fail!(pos, "the array is larger than the limit of {} bytes", limits::OBJECT_BYTES);
        }
        Ok(Type::Array(self.cx.arena.alloc(Array { element, length })))
    }

    /// The value of an integer constant expression.
    pub fn integer_constant(&mut self, expr: Node<'a>) -> Result<i128> {
        let expr = self.value(expr)?;
        if !expr.ty.is_integer() {
            fail!(expr.pos, "expected an integer constant, but the type is '{}'", expr.ty);
        }
        Ok(fold::to_i128(expr.ty.element(), self.evaluator.scalar(expr)?))
    }

    /// Fails if the device cannot compute with `ty`.
    pub fn require_arithmetic(&self, ty: Type, pos: Pos) -> Result<()> {
        match ty.element() {
            Scalar::Half if !self.cx.dialect.has_half => fail!(pos, "'{ty}' needs cl_khr_fp16, which the device lacks"),
            Scalar::Double if !self.cx.dialect.has_double => {
                fail!(pos, "'{ty}' needs cl_khr_fp64, which the device lacks")
            }
            _ => Ok(()),
        }
    }
}
