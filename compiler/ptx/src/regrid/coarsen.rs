//! Has one thread run several neighbouring work-items in step, which is known as thread coarsening.
//!
//! A value that is the same for all of them is computed once. Any other is *varying*, and gets a copy for each. A clean-up
//! then finds the loads that differ only in which work-item makes them. For two rows:
//!
//! ```text
//! sum += a[y][k] * b[k][x];   =>   t = b[k][x], sum0 += a[2 * y][k] * t, sum1 += a[2 * y + 1][k] * t;
//! ```
//!
//! There is one path for all, so a branch on a varying condition first checks that they agree. If they do not, the thread
//! starts again, and runs the original code for one work-item after another. So such a branch must come before any store.
//! It must also be a bound on the ids, on which neighbours disagree only at an edge, and be outside loops. `hot_kernels_follow_their_ranges` in the
//! device's tests has edges within a thread's rows.

use super::cost;
use weft_ir::analysis::{Cfg, Dominators, Loops, edge};
use weft_ir::*;

/// The most instructions in all the copies together.
const MAX_SIZE: usize = 6144;
/// The most values that the copies together carry into a block. With more, too few threads fit in the registers.
const MAX_CARRIED: usize = 24;

/// Gives the new kernel with the cost of its usual path. `simplify` finds what the copies share.
pub fn coarsen(kernel: &Function, axis: u8, factor: u32, simplify: impl Fn(&mut Function)) -> Option<(Function, f64)> {
    let (cfg, id) = (Cfg::new(kernel), Query::Axis(Axis::GlobalId, axis));
    let is_simple = |inst: Value| kernel[inst].op.effect() <= Effect::Writes && !matches!(kernel[inst].op, Op::Slot(_));
    let may_fault = |&block: &Block| matches!(kernel[block].terminator, Terminator::Fault(_));
    let fits = kernel.insts().count() * factor as usize <= MAX_SIZE;
    if !fits || !kernel.insts().all(is_simple) || cfg.order.iter().any(may_fault) {
        return None;
    }
    let variations = variations(kernel, &cfg, id);
    let is_varying = |param: &&Value| variations[**param] != Variation::None;
    let carried = cfg.order.iter().map(|&block| kernel[block].params.iter().filter(is_varying).count()).max()?;
    if carried * factor as usize > MAX_CARRIED || !can_start_again(kernel, &cfg, &variations) {
        return None;
    }
    let mut func = Function::new(kernel.name.clone(), kernel.result);
    let (entry, apart) = (func.add_block(), func.add_block());
    func[apart].hint = Hint::Cold;
    let mut b = Builder::new(&mut func, entry);
    let thread = b.query(id);
    let first = b.binary_imm(Binary::Mul, thread, factor.into());
    let ids: Values = (0..factor).map(|item| b.binary_imm(Binary::Add, first, item.into())).collect();
    let end = b.binary_imm(Binary::Add, first, factor.into());
    let copier = Copier { kernel, cfg: &cfg, id, variations: &variations, apart };
    copier.copy(&mut b, &ids);

    let mut usual = b.func.clone();
    simplify(&mut usual);
    b.block = apart;
    b.do_while(&[first], |b, item| {
        copier.copy(b, item);
        let next = b.binary_imm(Binary::Add, item[0], 1);
        (b.compare(Compare::SLt, next, end), Values::from_slice(&[next]))
    });
    let Terminator::Jump(Edge { to: header, .. }) = func[apart].terminator else { unreachable!("it enters the loop") };
    func[header].hint = Hint::Rolled;
    simplify(&mut func);
    Some((func, cost(&usual)))
}

/// How a value differs among a thread's work-items.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Variation {
    #[default]
    None,
    /// It rises or falls with the id, or is a test of such values.
    Gradual,
    Any,
}

fn variations(kernel: &Function, cfg: &Cfg, id: Query) -> SecondaryMap<Value, Variation> {
    use Binary::*;
    let mut all = SecondaryMap::<Value, Variation>::new();
    let abruptly = |variation| if variation == Variation::None { variation } else { Variation::Any };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for (position, &param) in kernel[block].params.iter().enumerate() {
                let incoming = cfg.incoming(block).map(|from| all[edge(kernel, from).args[position]]);
                let variation = abruptly(incoming.max().unwrap_or_default());
                changed |= std::mem::replace(&mut all[param], variation) != variation;
            }
            for &inst in &kernel[block].insts {
                let Inst { op, ty, ref args, .. } = kernel[inst];
                let most = args.iter().map(|&arg| all[arg]).max().unwrap_or_default();
                let variation = match op {
                    Op::Query(query) if query == id => Variation::Gradual,
                    Op::Binary(Add | Sub | Mul | Shl | SMin | SMax | UMin | UMax) | Op::Compare(_) => most,
                    Op::Convert(Convert::SExt | Convert::ZExt | Convert::Wrap) => most,
                    _ if ty.is_bool() => most,
                    _ => abruptly(most),
                };
                changed |= std::mem::replace(&mut all[inst], variation) != variation;
            }
        }
    }
    all
}

/// Whether each varying branch is gradual, and comes before any store. One in a loop is the edge of a long stencil, where
/// a thread that started again would run for several times as long as the others, and the grid would wait for it.
fn can_start_again(kernel: &Function, cfg: &Cfg, variations: &SecondaryMap<Value, Variation>) -> bool {
    let stores = |&block: &Block| kernel[block].insts.iter().any(|&inst| kernel[inst].op.effect() == Effect::Writes);
    let (mut pending, mut after_a_store) =
        (cfg.order.iter().copied().filter(stores).collect::<Vec<_>>(), EntitySet::new());
    while let Some(block) = pending.pop() {
        if after_a_store.insert(block) {
            pending.extend(kernel.successors(block));
        }
    }
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    cfg.order.iter().all(|&block| match kernel[block].terminator.operand().map(|condition| variations[condition]) {
        None | Some(Variation::None) => true,
        Some(Variation::Gradual) => !after_a_store.contains(block) && loops.depth(block) == 0,
        Some(Variation::Any) => false,
    })
}

struct Copier<'a> {
    kernel: &'a Function,
    cfg: &'a Cfg,
    id: Query,
    variations: &'a SecondaryMap<Value, Variation>,
    /// Where a thread goes when its work-items disagree.
    apart: Block,
}

/// Each value's copies: one for each work-item, or one for all.
type Copies = SecondaryMap<Value, Values>;

impl Copier<'_> {
    /// Emits the kernel for the work-items with these ids. The builder is then where they return to.
    fn copy(&self, b: &mut Builder, ids: &[Value]) {
        let Self { kernel, cfg, .. } = *self;
        let count = |value: Value| if self.variations[value] == Variation::None { 1 } else { ids.len() };
        let (mut copies, mut blocks) = (Copies::new(), SecondaryMap::<Block, PackedOption<Block>>::new());
        for &block in &cfg.order {
            let copy = b.func.add_block();
            (blocks[block], b.func[copy].hint) = (copy.into(), kernel[block].hint);
            for &param in &kernel[block].params {
                copies[param] = (0..count(param)).map(|_| b.func.add_param(copy, kernel.ty(param))).collect();
            }
        }
        let exit = b.func.add_block();
        b.jump(blocks[Function::ENTRY].unwrap(), &[]);
        for &block in &cfg.order {
            b.block = blocks[block].unwrap();
            for &inst in &kernel[block].insts {
                let Inst { op, ty, ref args, location } = kernel[inst];
                b.location = location;
                let copy = |item| {
                    let args: Values = args.iter().map(|&arg| self.copy_of(b.func, &copies, arg, item)).collect();
                    b.inst(op, ty, &args)
                };
                copies[inst] = if op == Op::Query(self.id) { ids.into() } else { (0..count(inst)).map(copy).collect() };
            }
            let mut terminator = kernel[block].terminator.clone();
            for Edge { to, args } in terminator.edges_mut() {
                let each = kernel[*to].params.iter().zip(&*args);
                let each = each.flat_map(|(&param, &arg)| (0..count(param)).map(move |item| (arg, item)));
                *args = each.map(|(arg, item)| self.copy_of(b.func, &copies, arg, item)).collect();
                *to = blocks[*to].unwrap();
            }
            match terminator {
                Terminator::Branch(condition, edges) => {
                    let conditions = (0..count(condition)).map(|item| self.copy_of(b.func, &copies, condition, item));
                    let conditions: Values = conditions.collect();
                    self.branch(b, &conditions, edges);
                }
                Terminator::Jump(_) => b.terminate(terminator),
                _ => b.jump(exit, &[]),
            }
        }
        b.block = exit;
    }

    fn copy_of(&self, func: &mut Function, copies: &Copies, value: Value, item: usize) -> Value {
        func.import_constant(self.kernel, value).unwrap_or_else(|| copies[value][item % copies[value].len()])
    }

    /// Takes the first edge if all the conditions hold, and the second if none does.
    fn branch(&self, b: &mut Builder, conditions: &[Value], [yes, no]: [Edge; 2]) {
        let mut combine = |op| conditions[1..].iter().fold(conditions[0], |sum, &next| b.binary(op, sum, next));
        let (all, any) = (combine(Binary::And), combine(Binary::Or));
        if conditions.len() == 1 {
            return b.branch(all, yes, no);
        }
        let not_all = b.func.add_block();
        b.branch(all, yes, not_all);
        b.block = not_all;
        b.branch(any, self.apart, no);
    }
}
