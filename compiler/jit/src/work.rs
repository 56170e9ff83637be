//! Bounds the work of a launch before it runs.
//!
//! A brief launch is quickest on the thread that enqueues it, but an enqueue must return promptly. That the last launch
//! was brief proves nothing, as these loops show:
//!
//! ```text
//! for (int j = 0; j < n; j++) ...       // `n` may have changed
//! while (*flag == 0) ...                // memory may have changed
//! if (a[i]) for (int j = 0; j < 1 << 30; j++) ...
//! ```
//!
//! So [`Work::of`] takes every branch from which a loop can be reached, and follows its condition back to what it is
//! computed from. If that is only constants, ids and arguments, the loops are [counted](Repetition::Counted): two launches
//! that agree on the range and on those arguments take the same path through them, and timing one bounds the other.
//! Everything else runs at most once for each work-item, so the kernel's size bounds it.
//!
//! `tests/jit/enqueue.rs` has a kernel for each way in which this can fail to hold.

use crate::{Argument, NdRange};
use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};
use weft_ir::analysis::{Cfg, Field, defining_blocks};
use weft_ir::{Block, Effect, EntitySet, Fact, Func, Function, Module, Op, Query, SecondaryMap, Space, Value};

/// Deeper calls are not followed, and count as unbounded.
const MAX_CALL_DEPTH: u32 = 16;

/// What one work-item of a kernel may have to do.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work {
    /// With a callee's counted at each call, and a loop's once.
    instructions: u64,
    pub repetition: Repetition,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Repetition {
    /// There is no loop.
    None,
    /// The range and these fields decide how often each loop runs.
    Counted(Vec<Field>),
}

impl Work {
    /// Gives nothing if memory decides how long the kernel runs, or if it prints, since the reader may make it wait.
    pub fn of(module: &Module, entry: Func) -> Option<Self> {
        let kernel = &module[entry];
        if kernel.insts().any(|inst| kernel[inst].op == Op::Query(Query::Fact(Fact::Host))) {
            return None;
        }
        let instructions = size(module, kernel, MAX_CALL_DEPTH, &mut SecondaryMap::new())?;
        let cfg = Cfg::new(kernel);
        let repetition = match &blocks_that_reach_loops(kernel, &cfg)[..] {
            [] => Repetition::None,
            blocks => Repetition::Counted(fields_that_steer(kernel, &cfg, blocks)?),
        };
        Some(Self { instructions, repetition })
    }

    /// The most instructions that a launch runs, beyond those that its counted loops repeat.
    pub fn worst_case(&self, range: &NdRange) -> u64 {
        self.instructions.saturating_mul(range.items())
    }

    /// A hash of all that decides the trip counts, if there are loops.
    pub fn trip_counts(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Option<u64> {
        let Repetition::Counted(fields) = &self.repetition else { return None };
        let mut hasher = FxHasher::default();
        range.hash(&mut hasher);
        for field in fields {
            match arguments.get(field.argument as usize)? {
                Argument::Bytes(bytes) => bytes.get(field.bytes()).hash(&mut hasher),
                Argument::Image(image) => image.as_bytes().get(field.bytes()).hash(&mut hasher),
                Argument::Pointer { address: number, .. } | Argument::Local(number) => number.hash(&mut hasher),
            }
        }
        Some(hasher.finish())
    }
}

/// The instructions of a function and of what it calls, unless a callee has a loop or a copy has no constant size.
fn size(module: &Module, func: &Function, depth: u32, sizes: &mut SecondaryMap<Func, Option<u64>>) -> Option<u64> {
    func.insts().try_fold(1u64, |total, inst| {
        let own = match func[inst].op {
            Op::Call(callee) if !module[callee].is_declaration() => {
                let body = &module[callee];
                if sizes[callee].is_none() && blocks_that_reach_loops(body, &Cfg::new(body)).is_empty() {
                    sizes[callee] = size(module, body, depth.checked_sub(1)?, sizes);
                }
                sizes[callee]?
            }
            Op::Copy(..) | Op::Fill(_) => func.as_const(func[inst].args[2])?.div_ceil(4),
            _ => 1,
        };
        Some(total.saturating_add(own))
    })
}

/// The blocks in loops, and ahead of them.
fn blocks_that_reach_loops(func: &Function, cfg: &Cfg) -> Vec<Block> {
    let jumps_back = |&block: &Block| func.successors(block).any(|to| cfg.position(to) <= cfg.position(block));
    let mut pending: Vec<Block> = cfg.order.iter().copied().filter(jumps_back).collect();
    let mut found = EntitySet::new();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    found.iter().collect()
}

/// The fields that the branches of `blocks` depend on, unless they depend on memory too.
fn fields_that_steer(func: &Function, cfg: &Cfg, blocks: &[Block]) -> Option<Vec<Field>> {
    let homes = defining_blocks(func, cfg);
    let mut pending: Vec<Value> = blocks.iter().filter_map(|&block| func[block].terminator.operand()).collect();
    let mut seen = EntitySet::new();
    let mut fields = Vec::new();
    while let Some(value) = pending.pop() {
        match func[value].op {
            _ if !seen.insert(value) => {}
            Op::Param => {
                let block = homes[value].expand()?;
                let position = func[block].params.iter().position(|&param| param == value)?;
                let edges = cfg.incoming(block).map(|(from, index)| &func[from].terminator.edges()[index]);
                pending.extend(edges.map(|edge| edge.args[position]));
            }
            Op::Load(access) if access.space == Space::Launch => fields.push(Field::of(func, value)?),
            op if op.effect() == Effect::Pure => pending.extend(&func[value].args),
            _ => return None,
        }
    }
    Some(fields)
}
