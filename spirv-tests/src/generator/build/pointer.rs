//! Builds the paths to memory that are no argument: program-scope variables, and pointers that a kernel loads.
//!
//! An earlier kernel, [`Program::setup`], stores those pointers. So the kernel under test shows no sign of where they
//! lead, and a compiler must not assume that it sees every access to a buffer.

use super::idiom::{Idiom, idiom};
use super::*;
use crate::number::Scalar::*;

impl Builder {
    fn global(&mut self, ty: Type, initial: Vec<u64>) -> Expr {
        self.program.globals.push(Variable { ty, initial });
        Expr::new(ExprKind::Global(self.program.globals.len() - 1), ty, [])
    }

    /// Room for so many pointers, in a buffer or in a program-scope array.
    fn address_table(&mut self, length: usize) -> Expr {
        if self.chance(30) {
            return self.global(Type::Array(Space::Global, ULong, length), Vec::new());
        }
        let table = self.buffer_parameter(ULong, length);
        self.latest_buffer().outcome = Outcome::Addresses;
        table
    }

    /// An expression with the value of `pointer`, which is a parameter.
    pub(super) fn second_path(&mut self, pointer: &Expr) -> Expr {
        let place = if self.chance(50) {
            self.global(pointer.ty, Vec::new())
        } else {
            Expr::new(ExprKind::StoredPointer, pointer.ty, [self.address_table(1), Expr::number(Int, 0)])
        };
        self.program.setup.push(Statement::assign(place.clone(), pointer.clone()));
        place
    }

    /// Pointers into several buffers, of which each work-item follows one. Some tables hold 64-bit distances from yet
    /// another buffer instead, which C leaves undefined and programs rely on.
    pub(super) fn pointer_table(&mut self) -> Option<Idiom> {
        let (scalar, length, count) = (self.scalar(), self.pick(&[1, 16, 128]), self.pick(&[1, 2, 5, 8]));
        let buffers = [(); 2].map(|()| self.buffer_parameter(scalar, length + count));
        let table = self.address_table(count);
        let base = self.chance(30).then(|| self.buffer_parameter(UChar, 64));
        let entry = move |index: Expr| Expr {
            kind: ExprKind::StoredPointer,
            ty: Type::Pointer(Space::Global, scalar),
            operands: [table.clone(), index].into_iter().chain(base.clone()).collect(),
        };
        for index in (0..count as u64).map(|index| Expr::number(Int, index)) {
            let target = self.pick(&buffers).offset(index.clone());
            self.program.setup.push(Statement::assign(entry(index), target));
        }
        idiom(move |builder, _| {
            let index = builder.index(count, 0);
            let window = Window { pointer: builder.define(entry(index)), length, access: Access::Input };
            builder.scope.windows.push(window.clone());
            let element = builder.element(window, 1, 1);
            builder.traced(element)
        })
    }

    /// A program-scope array: a table, or a slot for each work-item that lasts from launch to launch.
    pub(super) fn global_array(&mut self) -> Option<Idiom> {
        let (scalar, is_written) = (self.scalar(), self.chance(60));
        let length = if is_written { self.work_items() } else { self.pick(&[1, 4, 17, 64]) };
        let initial = (0..length.min(64)).map(|_| self.bits(scalar)).collect();
        let pointer = self.global(Type::Array(Space::Global, scalar, length), initial);
        idiom(move |builder, _| {
            let id = builder.global_id();
            let access = if is_written { builder.ownership(id, length) } else { Access::Input };
            let window = Window { pointer, length, access };
            builder.scope.windows.push(window.clone());
            let element = builder.element(window, 1, 1);
            let mut block = builder.traced(element.clone());
            block.extend(is_written.then(|| builder.update(element)));
            block
        })
    }
}
