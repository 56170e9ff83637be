//! Copying blocks. A [`Duplicate`] leaves it to its user to say where the copies of values are wanted, and a [`Duplicator`]
//! finds that out.

use crate::variables::{Variable, Variables};
use rustc_hash::FxHashMap;
use weft_ir::*;

/// A block with new values, whose operands and edges are still the original's. `note` is given each value and its copy.
fn copy_block(func: &mut Function, block: Block, mut note: impl FnMut(Value, Value, Type)) -> Block {
    let mut data = func[block].clone();
    for value in data.params.iter_mut().chain(&mut data.insts) {
        let copy = func.values.push(func[*value].clone());
        note(std::mem::replace(value, copy), copy, func.ty(copy));
    }
    func.blocks.push(data)
}

/// A second set of some blocks, such as a loop's, which nothing leads to yet. Its exits lead where the original's do.
#[derive(Default)]
pub struct Duplicate {
    pub blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
}

impl Duplicate {
    pub fn of(func: &mut Function, blocks: &[Block]) -> Self {
        Self::reusing(func, blocks, &FxHashMap::default())
    }

    /// The same, where `computed` already has what some of the values will be. Their own copies are left unused.
    pub fn reusing(func: &mut Function, blocks: &[Block], computed: &FxHashMap<Value, Value>) -> Self {
        let mut this = Self::default();
        for &block in blocks {
            let copy = copy_block(func, block, |value, copy, _| _ = this.values.insert(value, copy));
            this.blocks.insert(block, copy);
        }
        this.values.extend(computed);
        for &copy in this.blocks.values() {
            func.map_uses(copy, |value| this.value(value));
            for edge in func[copy].terminator.edges_mut() {
                edge.to = this.blocks.get(&edge.to).copied().unwrap_or(edge.to);
            }
        }
        this
    }

    /// A value from outside the blocks stands for itself.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}

/// Copies blocks without breaking SSA form. A value and its copies form one variable. Until [`Duplicator::finish`], a use in
/// another block may name any of them, and means whichever ran last.
#[derive(Default)]
pub struct Duplicator {
    variables: Variables,
    families: SecondaryMap<Value, Option<Variable>>,
    /// The latest copy of each value, and the block that holds it.
    copies: SecondaryMap<Value, Option<(Block, Value)>>,
}

impl Duplicator {
    /// The copy's edges lead where the original's do.
    pub fn copy(&mut self, func: &mut Function, block: Block) -> Block {
        let copy = func.blocks.next_key();
        copy_block(func, block, |value, new, ty| {
            let family = *self.families[value].get_or_insert_with(|| self.variables.declare(ty));
            self.families[new] = Some(family);
            self.copies[value] = Some((copy, new));
        });
        func.map_uses(copy, |value| {
            self.copies[value].filter(|latest| latest.0 == copy).map_or(value, |latest| latest.1)
        });
        copy
    }

    pub fn finish(mut self, func: &mut Function) {
        let mut homes = SecondaryMap::<Value, PackedOption<Block>>::new();
        let mut needed = EntitySet::new();
        let mut uses = Vec::new();
        for block in func.blocks.keys() {
            let data = &func[block];
            data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = block.into());
            let operands = data.insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
            uses.extend(operands.chain(data.terminator.uses()));
            for value in &mut uses {
                if let Some(family) = self.families[*value].filter(|_| homes[*value] != block.into()) {
                    needed.insert(family);
                    *value = self.variables.get(func, family, block);
                }
            }
            let mut rewritten = uses.drain(..);
            func.map_uses(block, |value| rewritten.next().unwrap_or(value));
        }
        for (value, &family) in self.families.iter() {
            if let (Some(family), Some(block)) =
                (family.filter(|&family| needed.contains(family)), homes[value].expand())
            {
                self.variables.define(family, block, value);
            }
        }
        self.variables.finish(func);
    }
}
