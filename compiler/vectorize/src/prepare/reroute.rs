//! Edits that passes use to reshape control flow: merging many edges into one, and mending SSA form afterwards.

use super::prepend;
use crate::analysis::{EdgeId, operands};
use crate::frame::PRIVATE;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, Dominators, defining_blocks};
use weft_ir::*;
use weft_opt::Variables;

/// Two blocks that stand in for a set of edges. The first jumps to the second, until the caller puts code between.
pub struct Junction {
    /// All the edges now lead here, and pass the number of their old destination.
    pub arrival: Block,
    /// Tests that number, and goes on to that destination.
    pub dispatch: Block,
}

impl Junction {
    /// Definitions may no longer dominate their uses afterwards, which [`pass_through_memory`] mends.
    pub fn new(func: &mut Function, edges: &[EdgeId]) -> Self {
        let [arrival, dispatch] = [(); 2].map(|()| func.add_block());
        let chosen = func.add_param(arrival, Type::I32);
        func[arrival].terminator = Terminator::Jump(dispatch.into());

        let mut destinations = Vec::<Edge>::new();
        let mut numbers = FxHashMap::default();
        for &(from, index) in edges {
            let old = func[from].terminator.edges()[index].clone();
            let number = *numbers.entry((old.to, old.args.clone())).or_insert_with(|| {
                destinations.push(old);
                destinations.len() as u64 - 1
            });
            let number = func.constant(Type::I32, number);
            func[from].terminator.edges_mut()[index] = Edge::new(arrival, &[number]);
        }

        let mut b = Builder::new(func, dispatch);
        let last = destinations.pop();
        for (number, destination) in (0..).zip(destinations) {
            let is_chosen = b.compare_imm(Compare::Eq, chosen, number);
            let otherwise = b.func.add_block();
            b.branch(is_chosen, destination, otherwise);
            b.block = otherwise;
        }
        b.terminate(last.map_or(Terminator::Return(None), Terminator::Jump));
        Self { arrival, dispatch }
    }
}

/// A private variable that holds one value.
#[derive(Clone, Copy)]
pub struct Cell {
    slot: Slot,
    ty: Type,
}

impl Cell {
    pub fn new(func: &mut Function, ty: Type) -> Self {
        let bytes = ty.storable().bytes();
        Self { slot: func.slots.push(SlotData { size: bytes.into(), align: bytes }), ty }
    }

    pub fn store(self, b: &mut Builder<'_>, value: Value) {
        let address = b.inst(Op::Slot(self.slot), Type::I64, &[]);
        let value = b.pack(value);
        b.store(PRIVATE, address, value);
    }

    pub fn load(self, b: &mut Builder<'_>) -> Value {
        let address = b.inst(Op::Slot(self.slot), Type::I64, &[]);
        let value = b.load(PRIVATE, self.ty.storable(), address);
        b.unpack(self.ty, value)
    }
}

/// Stores a value where it is defined and loads it where it is used, if the definition does not dominate the use, or
/// if `is_wanted` says so of their two blocks. Unlike block parameters, that costs nothing in the blocks between.
pub fn pass_through_memory(func: &mut Function, is_wanted: impl Fn(Block, Block) -> bool) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let homes = defining_blocks(func, &cfg);
    let mut cells = FxHashMap::<Value, Cell>::default();
    for &user in &cfg.order {
        let needs_memory = |&home: &Block| home != user && (!dominators.dominates(home, user) || is_wanted(home, user));
        let with_home = |value: Value| Some((value, homes[value].expand().filter(needs_memory)?));
        let distant: Vec<_> = operands(func, user).filter_map(with_home).collect();
        if distant.is_empty() {
            continue;
        }
        let mut loaded = FxHashMap::default();
        prepend(func, user, |b| {
            for (value, home) in distant {
                let cell = *cells.entry(value).or_insert_with(|| {
                    let cell = Cell::new(b.func, b.ty(value));
                    cell.store(&mut Builder::new(b.func, home), value);
                    cell
                });
                loaded.entry(value).or_insert_with(|| cell.load(b));
            }
        });
        func.map_uses(user, |value| loaded.get(&value).copied().unwrap_or(value));
    }
}

/// Gives each use that its definition does not dominate the value that was last computed, through block parameters.
pub fn pass_as_parameters(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let homes = defining_blocks(func, &cfg);
    let mut variables = Variables::default();
    let mut declared = FxHashMap::default();
    for &user in &cfg.order {
        let with_home =
            |value: Value| Some((value, homes[value].expand().filter(|&home| !dominators.dominates(home, user))?));
        let distant: Vec<_> = operands(func, user).filter_map(with_home).collect();
        let mut read = FxHashMap::default();
        for (value, home) in distant {
            let variable = *declared.entry(value).or_insert_with(|| variables.declare(func.ty(value)));
            variables.define(variable, home, value);
            read.insert(value, variables.get(func, variable, user));
        }
        func.map_uses(user, |value| read.get(&value).copied().unwrap_or(value));
    }
    variables.finish(func);
}
