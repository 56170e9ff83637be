//! Writes PTX: the module, its functions and their control flow.
//!
//! A value's register is named for its size and number: `%p7`, `%r7` or `%d7`. The other two with that number are free
//! for an instruction that needs a step between. Every function has `%variables` and `%mailbox`.

mod images;
mod instructions;
mod memory;

use crate::variables::{alignment_for, append};
use crate::{Capability, Entry, Header, LOCAL_ALIGNMENT, MAX_GROUP_SIZE, POINTER_ALIGNMENT, Request, mailbox};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};
use std::mem::offset_of;
use weft_ir::analysis::Cfg;
use weft_ir::*;
use weft_pipeline::Error;

macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        // Writing to a string cannot fail.
        let _ = writeln!($text, $($format)*);
    }};
}
use emit;

/// Where a variable is.
#[derive(Clone, Copy)]
enum Home {
    Shared(u64),
    /// In the program's [block](crate::Variables).
    Block(u64),
    Table,
}

/// The first of `functions` is the kernel.
pub fn module(module: &Module, functions: &[(Func, Function)], request: Request) -> Result<(String, Entry), Error> {
    let ops = || functions.iter().flat_map(|(_, func)| func.insts().map(|inst| func[inst].op));
    let mut called = ops().filter_map(|op| if let Op::Call(callee) = op { Some(&module[callee]) } else { None });
    if let Some(missing) = called.find(|callee| callee.is_declaration()) {
        return Err(Error(format!("{} is not available on a GPU", missing.name)));
    }
    let mut text = String::new();
    let mut targets = [Capability::WITH_EARLY_STARTS, Capability::WITH_REDUCTIONS].into_iter();
    let target = targets.find(|&target| target <= request.capability).unwrap_or(Capability::OLDEST);
    // The read-only cache, which textures use too, assumes that nothing writes for as long as the grid runs, which is
    // then from before the wait.
    let awaits_earlier_grids = target >= Capability::WITH_EARLY_STARTS
        && !ops().any(|op| matches!(op, Op::Load(Access { space: Space::Constant, .. }) | Op::Texture(..)));
    emit!(text, ".version 8.1\n.target sm_{}\n.address_size 64", target.0);
    emit!(text, ".extern .shared .align {LOCAL_ALIGNMENT} .b8 shared[];");

    let (mut homes, mut local_bytes) = (BTreeMap::new(), 0);
    for global in
        ops().filter_map(|op| if let Op::Global(global) = op { Some(global) } else { None }).collect::<BTreeSet<_>>()
    {
        let data = &module[global];
        let home = match request.variables.offset(global) {
            Some(offset) => Home::Block(offset),
            None if data.space == Space::Local => Home::Shared(append(&mut local_bytes, data)),
            None => table(&mut text, global, data),
        };
        homes.insert(global, home);
    }

    let name = format!("weft_{}", functions[0].1.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
    for (id, func) in &functions[1..] {
        emit!(text, "{};", signature(*id, func));
    }
    for (position, (id, func)) in functions.iter().enumerate() {
        let mut printer = Printer { text: &mut text, func, homes: &homes, request };
        if position == 0 { printer.kernel(&name, awaits_earlier_grids) } else { printer.function(*id) }
    }
    let faults = |func: &Function| func.blocks.values().any(|block| matches!(block.terminator, Terminator::Fault(_)));
    let reports =
        ops().any(|op| op == Op::Query(Query::Fact(Fact::Host))) || functions.iter().any(|(_, func)| faults(func));
    Ok((text, Entry { name, local_bytes, reports, awaits_earlier_grids, shape: None }))
}

fn table(text: &mut String, global: Global, data: &GlobalData) -> Home {
    let (align, size) = (alignment_for(data.size, data.align), data.size.max(1).next_multiple_of(POINTER_ALIGNMENT));
    let bytes = if data.bytes.is_empty() { &[0] } else { &data.bytes[..] };
    emit!(text, ".global .align {align} .b8 {global}[{size}] = {{{}}};", list(bytes));
    Home::Table
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A `bool` is passed as 32 bits.
fn signature(id: Func, func: &Function) -> String {
    let declare = |ty: Type, name: &dyn Display| format!(".reg .b{} %{name}", ty.storable().lane_bits());
    let result =
        if func.result == Type::VOID { String::new() } else { format!("({}) ", declare(func.result, &"result")) };
    let context = ["variables", "mailbox"].map(|name| declare(Type::I64, &name));
    let params = func.params().iter().map(|&param| declare(func.ty(param), &format_args!("given{}", param.index())));
    format!(".func {result}{id}({})", list(context.into_iter().chain(params)))
}

/// The type of a register, for an instruction that only moves it.
fn untyped(ty: Type) -> &'static str {
    match ty.lane_bits() {
        1 => "pred",
        64 => "b64",
        _ => "b32",
    }
}

struct Printer<'a> {
    text: &'a mut String,
    func: &'a Function,
    homes: &'a BTreeMap<Global, Home>,
    request: Request<'a>,
}

impl Printer<'_> {
    fn kernel(&mut self, name: &str, awaits_earlier_grids: bool) {
        let size = self.request.interface.size;
        emit!(self.text, ".visible .entry {name}(.param .align {POINTER_ALIGNMENT} .b8 parameters[{size}])");
        // The driver then uses no more registers than leave room for the whole work-group.
        match self.request.class.local_size {
            Some(size) => emit!(self.text, ".reqntid {}", list(size)),
            None => emit!(self.text, ".maxntid {MAX_GROUP_SIZE}"),
        }
        emit!(self.text, "{{\n.reg .b64 %variables, %mailbox;");
        self.declarations();
        if awaits_earlier_grids {
            emit!(self.text, "griddepcontrol.wait;");
        }
        emit!(self.text, "ld.param.b64 %variables, [parameters+{}];", offset_of!(Header, variables));
        emit!(self.text, "ld.param.b64 %mailbox, [parameters+{}];", offset_of!(Header, mailbox));
        self.body();
    }

    fn function(&mut self, id: Func) {
        emit!(self.text, "{}\n{{", signature(id, self.func));
        self.declarations();
        for &param in self.func.params() {
            self.receive(param, &format!("%given{}", param.index()));
        }
        self.body();
    }

    fn declarations(&mut self) {
        let (func, count) = (self.func, self.func.values.len());
        let most_params = func.blocks.values().map(|block| block.params.len()).fold(1, usize::max);
        for (ty, letter) in [("pred", 'p'), ("b32", 'r'), ("b64", 'd')] {
            emit!(self.text, ".reg .{ty} %{letter}<{count}>, %moved_{ty}_<{most_params}>;");
        }
        for vector in func.insts().filter(|&inst| func.ty(inst).is_vector()) {
            emit!(self.text, ".reg .{} %{vector}_<{}>;", untyped(func.ty(vector)), func.ty(vector).lanes);
        }
        for (slot, &SlotData { size, align }) in &func.slots {
            let align = alignment_for(size, align);
            emit!(self.text, ".local .align {align} .b8 {slot}[{}];", size.max(1).next_multiple_of(align));
        }
        emit!(self.text, ".reg .pred %false, %true;\nmov.pred %false, 0;\nmov.pred %true, 1;");
    }

    fn body(&mut self) {
        let order = Cfg::new(self.func).order;
        for (position, &block) in order.iter().enumerate() {
            emit!(self.text, "${block}:");
            if self.func[block].hint == Hint::Rolled {
                emit!(self.text, ".pragma \"nounroll\";");
            }
            self.func[block].insts.iter().for_each(|&inst| self.instruction(inst));
            self.terminator(block, order.get(position + 1).copied());
        }
        emit!(self.text, "}}");
    }

    fn terminator(&mut self, block: Block, next: Option<Block>) {
        match self.func[block].terminator {
            Terminator::Jump(ref edge) => self.follow(edge, next),
            Terminator::Branch(condition, [ref taken, ref other]) => {
                // The edge that is followed last may fall through.
                let (guard, first, last) =
                    if Some(taken.to) == next { ("@!", other, taken) } else { ("@", taken, other) };
                let condition = self.operand(condition);
                if first.args.is_empty() {
                    emit!(self.text, "{guard}{condition} bra ${};", first.to);
                } else {
                    emit!(self.text, "{}{condition} bra ${block}_else;", if guard == "@" { "@!" } else { "@" });
                    self.follow(first, None);
                    emit!(self.text, "${block}_else:");
                }
                self.follow(last, next);
            }
            Terminator::Return(result) => {
                if let Some(result) = result {
                    let (ty, passed) = (untyped(self.func.result.storable()), self.pass(result));
                    emit!(self.text, "mov.{ty} %result, {passed};");
                }
                emit!(self.text, "ret;");
            }
            Terminator::Fault(fault) => {
                emit!(self.text, "st.global.b64 [%mailbox], {};\nexit;", mailbox::code_of(fault))
            }
        }
    }

    /// A block's parameters all get their values at once, so one that another takes its value from is saved first.
    fn follow(&mut self, edge: &Edge, next: Option<Block>) {
        let func = self.func;
        let moves = || func[edge.to].params.iter().zip(&edge.args).filter(|(param, arg)| param != arg).enumerate();
        let may_be_overwritten = |arg: Value| func[arg].op == Op::Param;
        for (index, (_, &arg)) in moves().filter(|(_, (_, arg))| may_be_overwritten(**arg)) {
            let (ty, arg) = (untyped(func.ty(arg)), self.operand(arg));
            emit!(self.text, "mov.{ty} %moved_{ty}_{index}, {arg};");
        }
        for (index, (&param, &arg)) in moves() {
            let (ty, param) = (untyped(func.ty(arg)), self.operand(param));
            let source = if may_be_overwritten(arg) { format!("%moved_{ty}_{index}") } else { self.operand(arg) };
            emit!(self.text, "mov.{ty} {param}, {source};");
        }
        if Some(edge.to) != next {
            emit!(self.text, "bra ${};", edge.to);
        }
    }

    fn call(&mut self, inst: Value, callee: Func) {
        let Inst { ty, ref args, .. } = self.func[inst];
        let args: Vec<String> = args.iter().map(|&arg| self.pass(arg)).collect();
        let args = list(["%variables", "%mailbox"].into_iter().chain(args.iter().map(String::as_str)));
        let result = format!("%{}{}", if ty.lane_bits() == 64 { 'd' } else { 'r' }, inst.index());
        match ty {
            Type::VOID => emit!(self.text, "call {callee}, ({args});"),
            _ => emit!(self.text, "call ({result}), {callee}, ({args});"),
        }
        if ty.is_bool() {
            self.receive(inst, &result);
        }
    }

    /// The register that holds a value for a call or a return.
    fn pass(&mut self, value: Value) -> String {
        let (operand, word) = (self.operand(value), format!("%r{}", value.index()));
        if !self.func.ty(value).is_bool() {
            return operand;
        }
        emit!(self.text, "selp.b32 {word}, 1, 0, {operand};");
        word
    }

    fn receive(&mut self, value: Value, register: &str) {
        let (ty, own) = (self.func.ty(value), self.operand(value));
        match ty {
            Type::BOOL => emit!(self.text, "setp.ne.b32 {own}, {register}, 0;"),
            _ => emit!(self.text, "mov.{} {own}, {register};", untyped(ty)),
        }
    }

    /// A register, or a constant as its bits.
    fn operand(&self, value: Value) -> String {
        let ty = self.func.ty(value);
        match (self.func.as_const(value), ty.lane_bits()) {
            (Some(bits), 1) => format!("%{}", bits != 0),
            (Some(bits), _) => ty.signed(bits).to_string(),
            (None, 1) => format!("%p{}", value.index()),
            (None, 64) => format!("%d{}", value.index()),
            (None, _) => format!("%r{}", value.index()),
        }
    }

    /// The same for an instruction that takes a float for one.
    fn number(&self, value: Value) -> String {
        match (self.func.as_const(value), self.func.ty(value)) {
            (Some(bits), Type::F32) => format!("0f{bits:08X}"),
            (Some(bits), Type::F64) => format!("0d{bits:016X}"),
            _ => self.operand(value),
        }
    }
}
