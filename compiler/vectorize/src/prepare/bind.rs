//! Gives variables, calls, faults and facts about the launch their places in the [`Frame`].
//!
//! A function that is not inlined is vectorized once, for all its callers, so it can assume nothing of how its arguments
//! vary. They pass through a *mailbox* in the frame, which has a row for each argument and a column for each lane:
//! `y = f(x)` becomes `mailbox[0][lane] = x; f(); y = mailbox[0][lane]`. A callee reads its arguments first of all, so one
//! mailbox serves nested calls too.

use super::index::access_at;
use super::private::tile_fact;
use super::{in_frame, prepend, rewrite};
use crate::frame::{CACHE_LINE, PRIVATE, load_prefix};
use crate::tile::MAX_VECTOR_BYTES;
use crate::{Frame, Header, Symbol};
use rustc_hash::FxHashMap;
use std::mem::offset_of;
use weft_ir::*;

pub struct Binder<'a> {
    module: &'a Module,
    pub frame: &'a mut Frame,
    callees: FxHashMap<Func, Func>,
    mailbox: i64,
}

impl<'a> Binder<'a> {
    pub fn new(module: &'a Module, functions: &[Func], frame: &'a mut Frame) -> Self {
        for func in functions.iter().map(|&func| &module[func]) {
            for inst in func.insts() {
                match func[inst].op {
                    Op::Global(global) if module[global].space == Space::Local => frame.local(global, &module[global]),
                    Op::Global(global) => frame.symbol(Symbol::Variable(global)),
                    Op::Call(callee) if module[callee].is_declaration() => frame.symbol(Symbol::HostFunction(callee)),
                    _ => continue,
                };
            }
        }
        let rows = functions[1..].iter().map(|&func| module[func].params().len().max(1)).max();
        let mailbox = frame.allocate(rows.unwrap_or(0) as u64 * MAX_VECTOR_BYTES as u64, CACHE_LINE);
        let callees = functions[1..].iter().enumerate().map(|(position, &func)| (func, Func::new(position))).collect();
        Self { module, frame, callees, mailbox }
    }

    /// Private variables are placed now if the number of their copies is given, or else once the tile is known.
    pub fn bind(&mut self, func: &mut Function, copies: Option<u32>) {
        let slots = copies.map(|copies| self.frame.allocate_slots(func, copies));
        rewrite(func, |b, inst| {
            let Inst { op, ty, args, .. } = b.func[inst].clone();
            Some(match op {
                Op::Slot(slot) => in_frame(b, slots.as_ref()?[slot]),
                Op::Query(query) => load_launch(b, header_field(query)?),
                Op::InSpace(space) => in_space(b, space, args[0]),
                Op::Call(callee) if self.module[callee].is_declaration() => self.call_host(b, callee, ty, &args),
                Op::Call(callee) => {
                    args.iter().enumerate().for_each(|(row, &arg)| self.send(b, row, arg));
                    let call = b.inst(Op::Call(self.callees[&callee]), Type::VOID, &[]);
                    if ty == Type::VOID { call } else { self.receive(b, 0, ty) }
                }
                _ => return None,
            })
        });
        self.bind_entry_and_exits(func);
    }

    fn bind_entry_and_exits(&mut self, func: &mut Function) {
        for block in func.blocks.keys() {
            if let Terminator::Return(Some(result)) = func[block].terminator {
                let mut b = Builder::new(func, block);
                self.send(&mut b, 0, result);
                b.terminate(Terminator::Return(None));
            }
        }
        func.result = Type::VOID;
        let params = std::mem::take(&mut func[Function::ENTRY].params);
        if !params.is_empty() {
            let mut renames = Renames::default();
            prepend(func, Function::ENTRY, |b| {
                for (row, &param) in params.iter().enumerate() {
                    renames.insert(param, self.receive(b, row, b.ty(param)));
                }
            });
            func.rename(&renames);
        }
    }

    fn call_host(&mut self, b: &mut Builder<'_>, callee: Func, ty: Type, args: &[Value]) -> Value {
        let mut operands = vec![load_launch(b, self.frame.symbol(Symbol::HostFunction(callee)))];
        for &arg in args {
            let arg = b.pack(arg);
            let bits = b.convert(Convert::Bitcast, b.ty(arg).as_int().scalar, arg);
            operands.push(if b.ty(bits) == Type::I32 { b.convert(Convert::ZExt, Scalar::I64, bits) } else { bits });
        }
        let bits = b.inst(Op::CallHost, ty.storable().as_int(), &operands);
        if ty.is_float() { b.convert(Convert::Bitcast, ty.scalar, bits) } else { b.unpack(ty, bits) }
    }

    fn mailbox(&self, b: &mut Builder<'_>, row: usize, ty: Type, stored: Option<Value>) -> Value {
        let base = in_frame(b, self.mailbox + row as i64 * MAX_VECTOR_BYTES);
        let index = (tile_fact(b, Fact::TileItem), ty.lane_bytes() as u8);
        access_at(b, PRIVATE, ty, base, Some(index), stored)
    }

    fn send(&self, b: &mut Builder<'_>, row: usize, value: Value) {
        let value = b.pack(value);
        self.mailbox(b, row, b.ty(value), Some(value));
    }

    fn receive(&self, b: &mut Builder<'_>, row: usize, ty: Type) -> Value {
        let stored = self.mailbox(b, row, ty.storable(), None);
        b.unpack(ty, stored)
    }
}

/// Has a work-item that faults note that in the header, and return.
pub fn record_faults(func: &mut Function) {
    for block in func.blocks.keys() {
        if let Terminator::Fault(fault) = func[block].terminator {
            let mut b = Builder::new(func, block);
            if fault != Fault::Exit {
                let status = b.int(Type::I32, Header::status_of(fault) as i64);
                let address = in_frame(&mut b, offset_of!(Header, status) as i64);
                b.store(Access { volatile: true, ..PRIVATE }, address, status);
            }
            b.terminate(Terminator::Return(None));
        }
    }
}

/// Where the header holds the answer to a query.
pub fn header_field(query: Query) -> Option<i64> {
    let (field, element) = match query {
        Query::Axis(Axis::GlobalOffset, dimension) => (offset_of!(Header, global_offset), dimension),
        Query::Axis(Axis::GlobalSize, dimension) => (offset_of!(Header, global_size), dimension),
        Query::Axis(Axis::EnqueuedLocalSize, dimension) => (offset_of!(Header, enqueued_local_size), dimension),
        Query::Axis(Axis::NumGroups, dimension) => (offset_of!(Header, num_groups), dimension),
        Query::Fact(Fact::WorkDim) => (offset_of!(Header, work_dim), 0),
        Query::Fact(Fact::Host) => (offset_of!(Header, host), 0),
        _ => return None,
    };
    Some(field as i64 + 8 * i64::from(element))
}

fn load_launch(b: &mut Builder<'_>, offset: i64) -> Value {
    let frame = in_frame(b, 0);
    load_prefix(b, frame, offset)
}

/// A worker's memory holds local memory below the frame and private memory above it. All else is global.
fn in_space(b: &mut Builder<'_>, space: Space, address: Value) -> Value {
    let start = load_launch(b, offset_of!(Header, memory_start) as i64);
    let end = load_launch(b, offset_of!(Header, memory_end) as i64);
    let frame = in_frame(b, 0);
    let (low, high) = match space {
        Space::Local => (start, frame),
        Space::Private => (frame, end),
        _ => (end, start),
    };
    let (distance, length) = (b.binary(Binary::Sub, address, low), b.binary(Binary::Sub, high, low));
    b.compare(Compare::ULt, distance, length)
}

/// Whether the value is what a query of the global size has been bound to.
pub fn is_global_size(func: &Function, value: Value) -> bool {
    let Op::Load(Access { space: Space::Launch, .. }) = func[value].op else { return false };
    let (base, offset) = analysis::split_offset(func, func[value].args[0]);
    let mut fields = (0..3).filter_map(|dimension| header_field(Query::Axis(Axis::GlobalSize, dimension)));
    func[base].op == Op::Query(Query::Fact(Fact::Frame)) && fields.any(|field| field == offset)
}
