//! Calls through pointers (`SPV_INTEL_function_pointers`), which is how DPC++ compiles virtual functions.
//!
//! The IR has only direct calls, but the whole program is known here. So a pointer is a function's *number*, and a call
//! goes to a *dispatcher*, which switches over the functions of that signature whose addresses are taken:
//!
//! ```c
//! area = shape->table[0](shape);    =>    area = dispatch(shape->table[0], shape);
//!
//! int dispatch(ulong number, void *self) {
//!     switch (number) { case 0x51c0: return square_area(self);  case 0x9e30: return pair_area(self); }
//!     fail();
//! }
//! ```
//!
//! If `pair_area` calls `area` on its parts, it may call itself for all that can be seen here, and the IR has no
//! recursion. So the functions on such cycles are copied for a few levels, each of which calls the next. A call past the
//! last level fails the launch.

use crate::body::Body;
use crate::control::{Case, decide};
use crate::memory::space;
use crate::program::Program;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use weft_ir::{Builder, EntitySet, Fault, Func, Function, Inline, Op, Space, Terminator, Type, Value, Values};
use weft_spirv::spirv::{self, Decoration};
use weft_spirv::{Id, Result, invalid};

/// A number is aligned like an address, since C++ keeps a flag in the low bit of a pointer to a member function.
const NUMBER_STEP: u64 = 16;
/// Calls within a cycle nest at least and at most this deep.
const LEVELS: std::ops::RangeInclusive<u32> = 4..=16;
/// Between those, there are as many levels as keep the paths through them, which inlining may follow, this few.
const PATHS: u32 = 256;

/// The result and then the parameters. A pointer's type does not count, but for its space: a caller has `this` as a
/// pointer to the base class.
type Signature = Vec<(Vec<Type>, Option<Space>)>;

#[derive(Default)]
pub(crate) struct Indirect {
    /// The functions whose addresses are taken, each with its number. They are found on first use.
    numbers: Option<FxHashMap<Id, u64>>,
    /// The same by their signatures, in the order of their numbers.
    targets: Option<FxHashMap<Signature, Vec<(u64, Id)>>>,
    dispatchers: FxHashMap<Signature, Func>,
}

impl Program<'_> {
    /// A number comes from the function's name. So an object keeps its class in another program that has the same
    /// functions, such as one that differs only in its specialization constants.
    fn function_numbers(&mut self) -> &FxHashMap<Id, u64> {
        let spirv = self.spirv;
        self.indirect.numbers.get_or_insert_with(|| {
            let taken = spirv.instructions().filter_map(|inst| match inst.op {
                spirv::Op::ConstantFunctionPointerINTEL => Some(inst.args[0]),
                spirv::Op::Function if spirv.is_decorated(inst.id, Decoration::ReferencedIndirectlyINTEL) => {
                    Some(inst.id)
                }
                _ => None,
            });
            let (mut numbers, mut used) = (FxHashMap::default(), FxHashSet::from_iter([0]));
            for id in taken {
                numbers.entry(id).or_insert_with(|| {
                    let name = spirv.linkage(id).map(|linkage| linkage.name).ok_or(id);
                    let mut number = u64::from(FxBuildHasher.hash_one(name) as u32) * NUMBER_STEP;
                    while !used.insert(number) {
                        number = u64::from(FxBuildHasher.hash_one((number, id)) as u32) * NUMBER_STEP;
                    }
                    number
                });
            }
            numbers
        })
    }

    /// Replaces the cycles that pass through dispatchers by levels of copies. Other recursion is left to be refused.
    pub fn unroll_dispatch(&mut self) {
        if self.indirect.dispatchers.is_empty() {
            return;
        }
        let cyclic = self.functions_on_cycles();
        let mut dispatchers = EntitySet::new();
        dispatchers.extend(self.indirect.dispatchers.values().copied().filter(|func| cyclic.contains(func)));
        let callees = cyclic.iter().flat_map(|&func| self.callees(func));
        let calls_back = callees.filter(|&callee| dispatchers.contains(callee)).count() as u32;
        if calls_back == 0 {
            return;
        }
        let levels = PATHS.checked_ilog(calls_back).unwrap_or(u32::MAX).clamp(*LEVELS.start(), *LEVELS.end());

        let originals: Vec<Function> = cyclic.iter().map(|&func| self.ir[func].clone()).collect();
        let mut level: FxHashMap<Func, Func> = cyclic.iter().map(|&func| (func, func)).collect();
        for depth in 1..=levels {
            let mut next = FxHashMap::default();
            for (&func, original) in cyclic.iter().zip(&originals) {
                let mut copy = match depth < levels {
                    true => original.clone(),
                    false if dispatchers.contains(func) => failing_like(original),
                    false => continue,
                };
                copy.name = format!("{}.{depth}", original.name);
                if dispatchers.contains(func) {
                    copy.inline = Inline::Never;
                }
                next.insert(func, self.ir.define_function(copy));
            }
            for &func in level.values() {
                let function = &mut self.ir[func];
                for inst in function.insts().collect::<Vec<_>>() {
                    if let Op::Call(callee) = &mut function[inst].op {
                        let copies = if dispatchers.contains(*callee) { &next } else { &level };
                        *callee = copies.get(callee).copied().unwrap_or(*callee);
                    }
                }
            }
            level = next;
        }
    }
}

/// A function with the same parameters and result, which fails the launch.
fn failing_like(original: &Function) -> Function {
    let mut function = Function::new(String::new(), original.result);
    let entry = function.add_block();
    original[Function::ENTRY].params.iter().for_each(|&param| _ = function.add_param(entry, original.ty(param)));
    function[entry].terminator = Terminator::Fault(Fault::Nesting);
    function
}

impl Body<'_, '_> {
    /// The value of a pointer to this function.
    pub fn function_number(&mut self, function: Id) -> Result<u64> {
        let is_function = self.spirv.definition(function)?.op == spirv::Op::Function;
        let number = self.program.function_numbers().get(&function).copied().filter(|_| is_function);
        number.ok_or_else(|| invalid!("%{function} is pointed to but is no function"))
    }

    /// `values` are the ids of the result and of the parameters or arguments.
    fn signature(&self, values: impl Iterator<Item = Id>) -> Result<Signature> {
        let part = |id| {
            let ty = self.spirv.type_of(id)?;
            Ok((self.registers(ty)?.into_vec(), space(ty).ok()))
        };
        values.map(part).collect()
    }

    /// The functions with a body that a call of this signature may reach, in the order of their numbers.
    fn targets(&mut self, signature: &Signature) -> Result<Vec<(u64, Id)>> {
        if self.program.indirect.targets.is_none() {
            let mut numbered: Vec<_> =
                self.program.function_numbers().iter().map(|(&id, &number)| (number, id)).collect();
            numbered.sort_unstable();
            let mut targets = FxHashMap::<_, Vec<_>>::default();
            for (number, id) in numbered {
                self.function_number(id)?;
                if self.spirv.following(id).any(|inst| inst.op == spirv::Op::Label) {
                    let parameters = self.spirv.parameters(id).map(|parameter| parameter.id);
                    targets.entry(self.signature([id].into_iter().chain(parameters))?).or_default().push((number, id));
                }
            }
            self.program.indirect.targets = Some(targets);
        }
        Ok(self.program.indirect.targets.as_ref().and_then(|all| all.get(signature)).cloned().unwrap_or_default())
    }

    /// What an `OpFunctionPointerCallINTEL` calls with `args`, of which the first is the pointer.
    pub fn dispatcher(&mut self, call: weft_spirv::Inst, args: &[Value], result: Type) -> Result<Func> {
        let signature = self.signature([call.id].into_iter().chain(call.args[1..].iter().copied()))?;
        if let Some(&func) = self.program.indirect.dispatchers.get(&signature) {
            return Ok(func);
        }
        let mut function = Function::new(format!("#dispatch{}", self.program.indirect.dispatchers.len()), result);
        let entry = function.add_block();
        let params: Values = args.iter().map(|&arg| function.add_param(entry, self.b.ty(arg))).collect();
        let mut b = Builder::new(&mut function, entry);
        let mut cases = Vec::new();
        for (number, id) in self.targets(&signature)? {
            b.block = b.func.add_block();
            let value = b.inst(Op::Call(self.program.function(id)), result, &params[1..]);
            b.terminate(Terminator::Return((result != Type::VOID).then_some(value)));
            cases.push(Case { first: number, last: number, edge: b.block.into() });
        }
        let unknown = b.func.add_block();
        b.func[unknown].terminator = Terminator::Fault(Fault::NoFunction);
        b.block = entry;
        let root = decide(&mut b, params[0], &cases, &unknown.into(), (0, u64::MAX));
        b.terminate(Terminator::Jump(root));
        let func = self.program.ir.define_function(function);
        self.program.indirect.dispatchers.insert(signature, func);
        Ok(func)
    }
}
