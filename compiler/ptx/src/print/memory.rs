//! The PTX of addresses, accesses, atomics and fences. PTX says *shared* for OpenCL's local, and *local* for its private.

use super::instructions::combining;
use super::{Home, Printer, emit, list};
use std::fmt::Write;
use weft_ir::analysis::split_offset;
use weft_ir::*;

fn state_space(space: Space) -> &'static str {
    match space {
        Space::Private => ".local",
        Space::Local => ".shared",
        Space::Global | Space::Constant => ".global",
        Space::Generic | Space::Launch => "",
    }
}

fn scope(scope: Scope) -> &'static str {
    match scope {
        Scope::WorkItem | Scope::SubGroup | Scope::WorkGroup => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

impl Printer<'_> {
    pub(super) fn memory(&mut self, inst: Value) {
        let func = self.func;
        let Inst { op, ref args, .. } = func[inst];
        let (own, number) = (self.operand(inst), inst.index());
        match op {
            Op::Load(access) | Op::Store(access) => self.access(inst, access),
            Op::Atomic(atomic, space, ordering) => self.atomic(inst, atomic, space, ordering),
            Op::Fence(Ordering { order: Order::Relaxed, .. } | Ordering { scope: Scope::WorkItem, .. }) => {}
            Op::Fence(Ordering { order, scope: who }) => {
                emit!(self.text, "fence.{}.{};", if order == Order::Sequential { "sc" } else { "acq_rel" }, scope(who));
            }
            Op::InSpace(space) => {
                let address = self.in_register(args[0]);
                emit!(self.text, "isspacep{} {own}, {address};", state_space(space));
            }
            Op::Argument(index) => {
                emit!(self.text, "cvta.param.u64 {own}, parameters;");
                emit!(self.text, "add.s64 {own}, {own}, {};", self.request.interface.offset(index));
            }
            Op::Slot(slot) => self.place(inst, Space::Private, &slot.to_string(), "0"),
            Op::Global(global) => match self.homes[&global] {
                Home::Shared(offset) => self.place(inst, Space::Local, "shared", &offset.to_string()),
                Home::Block(offset) => emit!(self.text, "add.s64 {own}, %variables, {offset};"),
                Home::Table => self.place(inst, Space::Global, &global.to_string(), "0"),
            },
            Op::Cast(Space::Local, _) if func.ty(inst) == Type::I32 => {
                emit!(self.text, "mov.u64 %d{number}, shared;");
                emit!(self.text, "add.s64 %d{number}, %d{number}, {};", self.operand(args[0]));
                emit!(self.text, "cvt.u32.u64 {own}, %d{number};");
            }
            Op::Cast(Space::Local, _) => self.place(inst, Space::Local, "shared", &self.operand(args[0])),
            Op::Cast(_, space) => {
                emit!(self.text, "cvta.to{}.u64 %d{number}, {};", state_space(space), self.operand(args[0]));
                emit!(self.text, "cvt.u32.u64 {own}, %d{number};");
            }
            _ => unreachable!("{op} has no place in a thread's code"),
        }
    }

    /// A symbol plus an offset: in its window if the value is an `i32`, and otherwise as a generic address.
    fn place(&mut self, inst: Value, space: Space, symbol: &str, offset: &str) {
        let (own, bits) = (self.operand(inst), self.func.ty(inst).lane_bits());
        match bits {
            32 => emit!(self.text, "mov.u32 {own}, {symbol};"),
            _ => emit!(self.text, "cvta{}.u64 {own}, {symbol};", state_space(space)),
        }
        if offset != "0" {
            emit!(self.text, "add.s{bits} {own}, {own}, {offset};");
        }
    }

    /// A constant is moved to the register of its own number.
    pub(super) fn in_register(&mut self, value: Value) -> String {
        let (operand, bits) = (self.operand(value), self.func.ty(value).lane_bits());
        if self.func.as_const(value).is_none() {
            return operand;
        }
        let register = format!("%{}{}", if bits == 64 { 'd' } else { 'r' }, value.index());
        emit!(self.text, "mov.b{bits} {register}, {operand};");
        register
    }

    fn address(&mut self, address: Value) -> String {
        /// The hardware's offsets have 24 bits.
        const REACH: u64 = 1 << 23;
        match split_offset(self.func, address) {
            (base, offset) if offset != 0 && offset.unsigned_abs() < REACH => {
                format!("[{}+{offset}]", self.in_register(base))
            }
            _ => format!("[{}]", self.in_register(address)),
        }
    }

    /// The place among the parameters that a load reads, if that is fixed.
    fn parameter(&self, address: Value, bytes: u32) -> Option<usize> {
        let (base, offset) = split_offset(self.func, address);
        let Op::Argument(index) = self.func[base].op else { return None };
        let start = self.request.interface.offset(index).checked_add_signed(offset as isize)?;
        (start + bytes as usize <= self.request.interface.size).then_some(start)
    }

    fn access(&mut self, inst: Value, access: Access) {
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let (own, bytes) = (self.operand(inst), access.lane_bytes(self.func.data_type(inst)));
        let element = format!("{}{}", if bytes < 4 { 'u' } else { 'b' }, 8 * bytes);
        if let Some(start) = self.parameter(args[0], bytes).filter(|_| access.space == Space::Launch) {
            return emit!(self.text, "ld.param.{element} {own}, [parameters+{start}];");
        }
        let lanes: Vec<String> = match op {
            Op::Load(_) if ty.is_vector() => (0..ty.lanes).map(|lane| format!("%{inst}_{lane}")).collect(),
            Op::Load(_) => vec![own],
            _ => args[1..].iter().map(|&value| self.in_register(value)).collect(),
        };
        let (shape, data) = match &lanes[..] {
            [only] => (String::new(), only.clone()),
            _ => (format!(".v{}", lanes.len()), format!("{{{}}}", list(&lanes))),
        };
        let volatile = if access.volatile && access.space.may_alias(Space::Generic) && access.space != Space::Private {
            ".volatile"
        } else {
            ""
        };
        let (space, address) = (state_space(access.space), self.address(args[0]));
        match op {
            Op::Store(_) => emit!(self.text, "st{volatile}{space}{shape}.{element} {address}, {data};"),
            _ if access.space == Space::Constant => {
                emit!(self.text, "ld.global.nc{shape}.{element} {data}, {address};")
            }
            _ => emit!(self.text, "ld{volatile}{space}{shape}.{element} {data}, {address};"),
        }
    }

    fn atomic(&mut self, inst: Value, atomic: Atomic, space: Space, Ordering { order, scope: who }: Ordering) {
        let args = &self.func[inst].args;
        let bits = self.func.ty(if atomic == Atomic::Store { args[1] } else { inst }).lane_bits();
        // Clang gives OpenCL 1.2's atomics the scope of a work-group, and programs expect the device's. That costs nothing.
        let who = scope(if order == Order::Relaxed && space != Space::Local { who.max(Scope::Device) } else { who });
        if order == Order::Sequential {
            emit!(self.text, "fence.sc.{who};");
        }
        let order = match (order, atomic) {
            (Order::Relaxed, _) | (Order::Release, Atomic::Load) | (Order::Acquire, Atomic::Store) => "relaxed",
            (Order::Acquire, _) | (_, Atomic::Load) => "acquire",
            (Order::Release, _) | (_, Atomic::Store) => "release",
            _ => "acq_rel",
        };
        let (how, own, address) =
            (format!("{order}.{who}{}", state_space(space)), self.operand(inst), self.address(args[0]));
        let operands = list(args[1..].iter().map(|&arg| self.in_register(arg)));
        let operation = match atomic {
            Atomic::Load => return emit!(self.text, "ld.{how}.b{bits} {own}, {address};"),
            Atomic::Store => return emit!(self.text, "st.{how}.b{bits} {address}, {operands};"),
            Atomic::Exchange => format!("exch.b{bits}"),
            Atomic::CompareExchange => format!("cas.b{bits}"),
            Atomic::Update(op) => combining(op, bits),
        };
        emit!(self.text, "atom.{how}.{operation} {own}, {address}, {operands};");
    }
}
