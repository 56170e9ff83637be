//! Unrolls the loops in which each work-item walks along a row of its own, as in a matrix-vector product.
//!
//! One iteration reads one distant word per lane, which takes a gather. A strip of iterations reads adjacent words,
//! which [cluster](crate::analysis::clusters) and move as vectors. The original loop does what is left over.

use crate::analysis::{Analysis, Body, Layout};
use crate::prepare::pack_narrow_accesses;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{LoopData, split_offset};
use weft_ir::*;

/// The most instructions in a strip.
const MAX_SIZE: usize = 400;

/// `while (counter < limit) { body; counter++; }`, with one block for the body.
struct Counted {
    preheader: Block,
    header: Block,
    body: Block,
    counter: Value,
    /// Its number of iterations, if that is a constant.
    trips: Option<usize>,
}

/// The function with such loops unrolled, if it has any. `analysis` is for a tile of one register.
pub fn unroll_strips(body: &Body, analysis: &Analysis, register_lanes: u16) -> Option<Function> {
    let mut unrolled: Option<Function> = None;
    for data in body.flow.loops.loops.values() {
        let Some(counted) = Counted::of(body, data) else { continue };
        let clusters = &body.clusters[body.flow.positions[counted.body] as usize];
        let walked =
            clusters.iter().filter(|cluster| Layout::of(cluster, analysis, register_lanes) == Layout::Scattered);
        let walked = walked.map(|cluster| cluster.sites[0]).filter(|site| site.stored.is_none());
        let walked = walked.filter(|site| {
            site.index.is_some_and(|(index, scale)| {
                i64::from(scale) == site.bytes() && follows(&body.func, index, counted.counter, data, 3)
            })
        });
        let Some(bytes) = walked.map(|site| site.bytes() as usize).max() else { continue };
        let size = body.func[counted.header].insts.len() + body.func[counted.body].insts.len();
        let count = (4 * usize::from(register_lanes) / bytes).min(1 << (MAX_SIZE / size).max(1).ilog2());
        let count = counted.trips.map_or(count, |trips| trips.min(count));
        if count * bytes >= 16 || count >= 4 && bytes < 4 {
            counted.unroll(unrolled.get_or_insert_with(|| body.func.clone()), count);
        }
    }
    // That brings each copy's constant to the outside of its index.
    unrolled.iter_mut().for_each(weft_opt::clean_up);
    unrolled.iter_mut().for_each(pack_narrow_accesses);
    unrolled
}

fn is_fixed(func: &Function, value: Value, data: &LoopData) -> bool {
    data.blocks.iter().all(|&block| !func[block].params.contains(&value) && !func[block].insts.contains(&value))
}

/// Whether `value` is the counter plus what the loop does not change.
fn follows(func: &Function, value: Value, counter: Value, data: &LoopData, depth: u32) -> bool {
    value == counter
        || depth > 0
            && match (func[value].op, &func[value].args[..]) {
                (Op::Convert(Convert::Wrap), &[x]) => follows(func, x, counter, data, depth - 1),
                (Op::Binary(Binary::Add), &[x, y]) => [(x, y), (y, x)]
                    .iter()
                    .any(|&(x, y)| follows(func, x, counter, data, depth - 1) && is_fixed(func, y, data)),
                _ => false,
            }
}

impl Counted {
    fn of(code: &Body, data: &LoopData) -> Option<Self> {
        let func = &code.func;
        let &[header, body, _latch] = &data.blocks[..] else { return None };
        let position = code.flow.positions[header] as usize;
        let (Terminator::Branch(condition, [stay, _]), Terminator::Jump(back)) =
            (&func[header].terminator, &func[body].terminator)
        else {
            return None;
        };
        let (Op::Compare(Compare::SLt | Compare::ULt), &[counter, limit]) =
            (func[*condition].op, &func[*condition].args[..])
        else {
            return None;
        };
        let next = back.args[func[header].params.iter().position(|&param| param == counter)?];

        let start =
            code.counters.get(&counter).and_then(|&(start, _)| func.as_signed(start)).filter(|&start| start >= 0);
        let trips = start.zip(func.as_signed(limit)).and_then(|(start, end)| end.checked_sub(start)?.try_into().ok());
        // Lanes that share an iteration now might not afterwards, which a sub-group operation would notice.
        let is_simple = *stay == body.into()
            && func[header].insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure)
            && func[body].insts.iter().all(|&inst| !func[inst].op.is_convergent());
        let preheader =
            *code.flow.order[..position].iter().rfind(|&&block| func.successors(block).any(|to| to == header))?;
        (is_fixed(func, limit, data) && is_simple && split_offset(func, next) == (counter, 1)).then_some(Self {
            preheader,
            header,
            body,
            counter,
            trips,
        })
    }

    fn unroll(&self, func: &mut Function, count: usize) {
        let params = func[self.header].params.clone();
        let insts = [&func[self.header].insts[..], &func[self.body].insts].concat();
        let passed = func[self.body].terminator.edges()[0].args.clone();
        let condition = func[self.header].terminator.operand().map(|condition| func[condition].clone());
        let Some(Inst { op: Op::Compare(less), args: operands, .. }) = condition else { return };

        let repeat = |b: &mut Builder<'_>, mut state: Values| {
            for _ in 0..count {
                let mut copies: FxHashMap<Value, Value> = params.iter().copied().zip(state).collect();
                for &inst in &insts {
                    let Inst { op, ty, args, location } = b.func[inst].clone();
                    let args: Values = args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
                    b.location = location;
                    copies.insert(inst, b.inst(op, ty, &args));
                }
                state = passed.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
            }
            state
        };
        let mut b = Builder::new(func, self.preheader);
        if self.trips == Some(count) {
            // One strip is all there is, and the loop is left with its last test.
            let start = b.func[self.preheader].terminator.edges()[0].args.clone();
            let end = repeat(&mut b, start);
            b.jump(self.header, &end);
            b.func[self.header].terminator = Terminator::Jump(b.func[self.header].terminator.edges()[1].clone());
            return;
        }
        let (strips, state) = b.block_like(&params);
        b.func[self.preheader].terminator.edges_mut()[0].to = strips;
        b.block = strips;
        let counter =
            params.iter().zip(&state).find(|(param, _)| **param == self.counter).map_or(self.counter, |(_, own)| *own);
        let (running, left) = (b.compare(less, counter, operands[1]), b.binary(Binary::Sub, operands[1], counter));
        let (too_few, strip) = (b.compare_imm(Compare::ULt, left, count as i64), b.func.add_block());
        let enough = b.not(too_few);
        let whole = b.binary(Binary::And, running, enough);
        b.branch(whole, strip, Edge::new(self.header, &state));
        b.block = strip;
        let next = repeat(&mut b, state);
        b.jump(strips, &next);
    }
}
