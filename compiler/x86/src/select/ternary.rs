//! Folds a tree of `and`, `or` and `xor` into one `vpternlog`.
//!
//! That AVX-512 instruction computes any bitwise function of three vectors, given its truth table as a byte. The table
//! is the function applied to `0xF0`, `0xCC` and `0xAA`: `(a & b) | c` has `(0xF0 & 0xCC) | 0xAA`, or `0xEA`.

use super::Selector;
use crate::inst::{Commutes, Format, Inst};
use crate::opcodes::VPTERNLOG;
use smallvec::SmallVec;
use weft_ir::{Binary, Op, Value};

/// A tree of `and`, `or` and `xor` with up to three leaves.
#[derive(Default)]
struct Ternary {
    nodes: SmallVec<[Value; 8]>,
    leaves: SmallVec<[Value; 4]>,
}

impl Selector<'_> {
    /// One `vpternlog` for two or more bitwise operations, of which `root` is the last.
    pub fn ternary_logic(&mut self, format: Format, root: Value) -> Option<Inst> {
        if !self.target.avx512 {
            return None;
        }
        // A tree may pass through four leaves on its way back to three, as `(a & b) | (c & (a ^ b))` does.
        let mut tree =
            [4, 3].into_iter().filter_map(|room| self.tree(root, room)).find(|tree| tree.leaves.len() <= 3)?;
        let is_and = self.func[root].op == Op::Binary(Binary::And);
        let is_and_not = is_and && tree.nodes.len() == 2 && self.complement(tree.nodes[1]).is_some();
        if tree.nodes.len() < 2 || tree.leaves.len() < 2 || is_and_not {
            return None;
        }
        tree.leaves.sort_by_key(|&leaf| self.is_in_memory(leaf));
        let table = self.truth_table(&tree, root);
        let (tied, last) = (self.reg(tree.leaves[0]), self.reg_memory_or_broadcast(tree.leaves[tree.leaves.len() - 1]));
        let middle = if tree.leaves.len() == 3 { self.reg(tree.leaves[1]) } else { tied };
        Some(
            VPTERNLOG
                .binary(format, middle, last)
                .tied(tied)
                .immediate(table.into())
                .commuting(Commutes::PermutingTable),
        )
    }

    /// The largest tree under `root` that has at most `room` leaves.
    fn tree(&self, root: Value, room: usize) -> Option<Ternary> {
        let (mut tree, mut next) = (Ternary::default(), 0);
        if !self.grow(&mut tree, root, room) {
            return None;
        }
        while let Some(&leaf) = tree.leaves.get(next) {
            let is_free = self.is_foldable(leaf) || self.complement(leaf).is_some();
            next = if is_free && self.grow(&mut tree, leaf, room) { 0 } else { next + 1 };
        }
        Some(tree)
    }

    /// Makes `value` an inner node of the tree, if it is bitwise and there is room for its operands as leaves.
    fn grow(&self, tree: &mut Ternary, value: Value, room: usize) -> bool {
        let inst = &self.func[value];
        if !matches!(inst.op, Op::Binary(Binary::And | Binary::Or | Binary::Xor)) || tree.nodes.len() == 8 {
            return false;
        }
        let mut leaves: SmallVec<_> = tree.leaves.iter().copied().filter(|&leaf| leaf != value).collect();
        for arg in inst.args.iter().map(|&arg| self.without_bitcasts(arg)) {
            if !leaves.contains(&arg) && !tree.nodes.contains(&arg) && self.func.as_const(arg) != Some(inst.ty.ones()) {
                leaves.push(arg);
            }
        }
        let fits = leaves.len() <= room;
        if fits {
            tree.leaves = leaves;
            tree.nodes.push(value);
        }
        fits
    }

    /// Evaluates `value` for all eight settings of the leaves at once, one in each bit.
    fn truth_table(&self, tree: &Ternary, value: Value) -> u8 {
        let (value, columns) =
            (self.without_bitcasts(value), [0xF0, if tree.leaves.len() == 3 { 0xCC } else { 0xAA }, 0xAA]);
        let side = |index: usize| self.truth_table(tree, self.func[value].args[index]);
        match (tree.leaves.iter().position(|&leaf| leaf == value), self.func[value].op) {
            (Some(leaf), _) => columns[leaf],
            (None, Op::Binary(Binary::And)) => side(0) & side(1),
            (None, Op::Binary(Binary::Or)) => side(0) | side(1),
            (None, Op::Binary(Binary::Xor)) => side(0) ^ side(1),
            (None, _) => 0xFF,
        }
    }
}
