//! Writes the function that fills the tables.
//!
//! It is the backward slice of the tables' values, laid out in a straight line: the kernel's blocks one after another,
//! each under a *predicate* that says whether the invariant branches lead to it. Other branches count as going both
//! ways. A parameter becomes a selection by the predicates of its edges. A counted loop stays a loop if its iterations
//! make a difference, and any other loop runs once.

use super::Placed;
use super::invariance::{Invariance, Runs};
use crate::prepare::Geometry;
use weft_ir::analysis::{Loop, root};
use weft_ir::*;

pub fn write(invariance: &Invariance<'_>, tables: &[Placed], geometry: &Geometry) -> Function {
    let mut func = Function::new(invariance.func.name.clone(), Type::VOID);
    func.flushes_denormals = invariance.func.flushes_denormals;
    let entry = func.add_block();
    let mut writer = Writer {
        invariance,
        tables,
        geometry,
        slice: Slice::of(invariance, tables),
        copies: SecondaryMap::new(),
        predicates: SecondaryMap::new(),
        iterations: SecondaryMap::new(),
    };
    writer.blocks(&mut Builder::new(&mut func, entry), &invariance.flow.order);
    func
}

#[derive(Default)]
struct Slice {
    values: EntitySet<Value>,
    /// The blocks whose predicates are needed.
    blocks: EntitySet<Block>,
}

impl Slice {
    fn of(invariance: &Invariance<'_>, tables: &[Placed]) -> Self {
        let (func, cfg) = (invariance.func, &invariance.flow.cfg);
        let mut this = Self::default();
        let mut values: Vec<Value> = tables.iter().map(|placed| placed.table.value).collect();
        let mut blocks = Vec::new();
        loop {
            // The block whose incoming edges have to be told apart.
            let mut entered = None;
            if let Some(value) = values.pop() {
                if let Some(home) = invariance.homes[value].expand().filter(|_| this.values.insert(value)) {
                    values.extend(invariance.sources(value));
                    blocks.push(home);
                    entered = Some(home).filter(|_| func[value].op == Op::Param && cfg.entries(home).count() > 1);
                }
            } else if let Some(block) = blocks.pop() {
                if this.blocks.insert(block) {
                    blocks.extend(invariance.runs_with[block]);
                    entered = Some(block).filter(|_| invariance.runs_with[block].is_none());
                }
            } else {
                return this;
            }
            for (from, _) in entered.into_iter().flat_map(|block| cfg.entries(block)) {
                blocks.push(from);
                values.extend(invariance.condition(from));
            }
        }
    }
}

struct Writer<'a> {
    invariance: &'a Invariance<'a>,
    tables: &'a [Placed],
    geometry: &'a Geometry,
    slice: Slice,
    copies: SecondaryMap<Value, Option<Value>>,
    predicates: SecondaryMap<Block, Option<Value>>,
    iterations: SecondaryMap<Loop, Option<Value>>,
}

impl Writer<'_> {
    fn get(&self, b: &mut Builder<'_>, value: Value) -> Value {
        b.func.import_constant(self.invariance.func, value).or(self.copies[value]).expect("the slice is closed")
    }

    fn wanted(&self, values: &[Value]) -> Values {
        values.iter().copied().filter(|&value| self.slice.values.contains(value)).collect()
    }

    /// `order` is a part of the flow's that holds whole loops, or the rest of one.
    fn blocks(&mut self, b: &mut Builder<'_>, mut order: &[Block]) {
        let Invariance { func, flow, .. } = *self.invariance;
        while let Some(&block) = order.first() {
            let params = self.wanted(&func[block].params);
            let mut length = 1;
            let indexes_table = |id| self.tables.iter().flat_map(|placed| &placed.table.loops).any(|own| own.0 == id);
            match flow.loops.headed_by(block).filter(|&id| !params.is_empty() || indexes_table(id)) {
                Some(id) => {
                    length = flow.loops[id].blocks.len();
                    self.counted_loop(b, id, &params, &order[..length]);
                }
                None => {
                    params.iter().for_each(|&param| self.copies[param] = Some(self.selection(b, block, param)));
                    self.block(b, block);
                }
            }
            order = &order[length..];
        }
    }

    fn counted_loop(&mut self, b: &mut Builder<'_>, id: Loop, params: &[Value], order: &[Block]) {
        let trips = self.invariance.trips[id].expect("only a counted loop has invariant parameters");
        // The header has two edges: the preheader's, and then the latch's.
        let state = |this: &Self, b: &mut Builder<'_>, iteration: Value, edge: usize| -> Values {
            let arguments = params.iter().map(|&param| this.get(b, this.invariance.sources(param)[edge]));
            [iteration].into_iter().chain(arguments).collect()
        };
        let zero = b.int(Type::I32, 0);
        let first = state(self, b, zero, 0);
        b.do_while(&first, |b, current| {
            self.iterations[id] = Some(current[0]);
            params.iter().zip(&current[1..]).for_each(|(&param, &copy)| self.copies[param] = Some(copy));
            self.block(b, order[0]);
            self.blocks(b, &order[1..]);
            let next = b.binary_imm(Binary::Add, current[0], 1);
            (b.compare_imm(Compare::SLt, next, trips as i64), state(self, b, next, 1))
        });
    }

    fn selection(&self, b: &mut Builder<'_>, block: Block, param: Value) -> Value {
        let sources = self.invariance.sources(param);
        let mut chosen = self.get(b, sources[0]);
        for (incoming, &source) in self.invariance.flow.cfg.incoming(block).zip(&sources).skip(1) {
            let is_taken = self.edge_predicate(b, incoming);
            let brought = self.get(b, source);
            chosen = b.select(is_taken, brought, chosen);
        }
        chosen
    }

    fn edge_predicate(&self, b: &mut Builder<'_>, (from, side): (Block, usize)) -> Value {
        let reached = self.predicates[from].expect("the slice is closed");
        let Some(condition) = self.invariance.condition(from) else { return reached };
        let holds = self.get(b, condition);
        let leads_here = if side == 0 { holds } else { b.not(holds) };
        b.binary(Binary::And, reached, leads_here)
    }

    fn predicate(&self, b: &mut Builder<'_>, block: Block) -> Value {
        if let Some(dominator) = self.invariance.runs_with[block] {
            return self.predicates[dominator].expect("the slice is closed");
        }
        self.invariance.flow.cfg.entries(block).fold(b.bool(block == Function::ENTRY), |others, incoming| {
            let is_taken = self.edge_predicate(b, incoming);
            b.binary(Binary::Or, others, is_taken)
        })
    }

    /// Writes a block's instructions, and the stores of its values. Where it does not run, its values are zeros.
    fn block(&mut self, b: &mut Builder<'_>, block: Block) {
        if !self.slice.blocks.contains(block) {
            return;
        }
        let kernel = self.invariance.func;
        let predicate = self.predicate(b, block);
        self.predicates[block] = Some(predicate);
        let insts = self.wanted(&kernel[block].insts);
        let is_skipped = b.not(predicate);
        let hint = if kernel[block].hint == Hint::Cold { Hint::Cold } else { Hint::None };
        let merged = b.if_else(is_skipped, hint, |b, is_skipped| {
            if is_skipped {
                return insts.iter().map(|&inst| b.int(kernel.ty(inst), 0)).collect();
            }
            insts.iter().for_each(|&inst| self.copies[inst] = Some(self.inst(b, block, inst)));
            for placed in self.tables.iter().filter(|placed| placed.table.home == block) {
                let value = self.get(b, placed.table.value);
                let stored = b.pack(value);
                placed.access(b, self.geometry, &self.iterations, b.ty(stored), Some(stored));
            }
            insts.iter().map(|&inst| self.get(b, inst)).collect()
        });
        insts.iter().zip(merged).for_each(|(&inst, copy)| self.copies[inst] = Some(copy));
    }

    fn inst(&self, b: &mut Builder<'_>, block: Block, inst: Value) -> Value {
        let kernel = self.invariance.func;
        let Inst { op, ty, ref args, location } = kernel[inst];
        let mut operands: Values = args.iter().map(|&arg| self.get(b, arg)).collect();
        b.location = location;
        if let Op::Load(access @ Access { space: Space::Constant, .. }) = op
            && self.invariance.runs[block] != Runs::Always
        {
            // The address may be out of bounds where the kernel does not come here. This leaves any other as it is.
            let object = root(kernel, args[0]);
            let object_size = (self.invariance.object_size)(object).expect("the load would not be invariant otherwise");
            let start = self.get(b, object);
            let offset = b.binary(Binary::Sub, operands[0], start);
            let offset = b.binary_imm(Binary::UMin, offset, (object_size - u64::from(access.bytes(ty))) as i64);
            operands[0] = b.ptr_add(start, offset);
        }
        b.inst(op, ty, &operands)
    }
}
