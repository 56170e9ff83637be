//! Copying blocks without breaking SSA form.
//!
//! A value and its copies form one variable. Until [`Duplicator::finish`], a use in another block may name any of
//! them, and means whichever ran last.

use crate::variables::{Variable, Variables};
use weft_ir::*;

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
        let mut data = func[block].clone();
        let copy = func.blocks.next_key();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let inst = func[*value].clone();
            let family = *self.families[*value].get_or_insert_with(|| self.variables.declare(inst.ty));
            let new = func.values.push(inst);
            self.families[new] = Some(family);
            self.copies[*value] = Some((copy, new));
            *value = new;
        }
        func.blocks.push(data);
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
