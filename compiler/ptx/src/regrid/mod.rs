//! Chooses another grid for a hot kernel that has no use for its work-groups.
//!
//! A kernel without barriers, collectives, atomics or local memory sees its work-groups only in its ids. So those can be
//! computed from any grid that covers the range, and the grid can be the one that suits the hardware:
//!
//! - A GPU starts about one block in a cycle, which limits a short kernel in groups of 64. And a warp that is 8 wide and
//!   4 high touches four cache lines where one would do. So blocks get wider and larger.
//! - Neighbouring work-items often load the same data, as the rows of a stencil or of a product do. A thread that runs
//!   several of them [in step](coarsen) loads that once.
//!
//! ```text
//! 4096 x 4096 work-items in groups of 8 x 8   =>   128 x 128 blocks of 32 x 8 threads, each for 4 rows
//! ```
//!
//! It assumes the range's size, which the device checks at each launch. `hot_kernels_follow_their_ranges` in the device's
//! tests changes it.

mod coarsen;

use crate::bases::share_bases;
use crate::rewrite::rewrite;
use crate::{Request, Shape, WARP};
use weft_ir::analysis::{Cfg, Dominators, Linear, Loops, edge};
use weft_ir::*;
use weft_spirv::ArgumentKind;

const BLOCK_THREADS: u32 = 256;
/// The most blocks along the second and third axes.
const MAX_BLOCKS: u32 = u16::MAX as u32;
/// The work-items for each thread that are tried.
const FACTORS: [u32; 2] = [4, 2];
/// The part of a work-item's cost that may be left, for coarsening to be worth its registers.
const WORTHWHILE: f64 = 0.75;

struct Candidate {
    function: Function,
    shape: Shape,
    /// For each work-item.
    cost: f64,
}

/// The new kernel, whose global ids are those of its threads, and its grid.
pub fn regrid(module: &Module, entry: Func, request: Request) -> Option<(Function, Shape)> {
    let given = request.class.shape().filter(|_| !uses_groups(module, entry, request))?;
    let is_busy = |extent: [u32; 3]| extent.into_iter().fold(1, u32::saturating_mul) >= request.least_threads;
    let mut kernel = is_busy(given.extent()).then(|| module[entry].clone())?;
    derive_ids(&mut kernel, given.threads);
    let simplify = |func: &mut Function| {
        weft_opt::clean_up(func);
        share_bases(func, request);
    };
    simplify(&mut kernel);
    let may_widen = runs_along_rows(&kernel);

    let coarsened = |axis: u8, factor: u32| {
        let mut extent = given.extent();
        let size = &mut extent[usize::from(axis)];
        *size = size.is_multiple_of(factor).then_some(*size / factor)?;
        let shape = choose_shape(extent, given.threads, may_widen).filter(|_| is_busy(extent))?;
        let (function, usual_cost) = coarsen::coarsen(&kernel, axis, factor, simplify)?;
        Some(Candidate { function, shape, cost: usual_cost / f64::from(factor) })
    };
    // Along the first axis, the threads of a warp would no longer access neighbouring elements.
    let candidates = [1, 2].into_iter().filter_map(|axis| FACTORS.into_iter().find_map(|each| coarsened(axis, each)));
    let best = candidates.min_by(|one, other| one.cost.total_cmp(&other.cost));
    if let Some(best) = best.filter(|best| best.cost <= WORTHWHILE * cost(&kernel)) {
        return Some((best.function, best.shape));
    }
    // A kernel with loops is not limited by starting blocks, and its groups may be shaped to keep its branches together.
    let cfg = Cfg::new(&kernel);
    let is_short = cfg.order.iter().all(|&block| cfg.back_edges(block).next().is_none());
    let shape = choose_shape(given.extent(), given.threads, may_widen).filter(|&shape| is_short && shape != given)?;
    Some((kernel, shape))
}

fn uses_groups(module: &Module, entry: Func, request: Request) -> bool {
    let uses = |op: Op| match op {
        Op::Global(global) => module[global].space == Space::Local,
        Op::Query(Query::Fact(fact)) => !matches!(fact, Fact::WorkDim | Fact::Host),
        Op::Call(_) | Op::Prefetch => false,
        _ => op.effect() == Effect::Ordered,
    };
    let mut functions = module.reachable(entry).into_iter().map(|func| &module[func]);
    request.interface.arguments.iter().any(|&(kind, _)| kind == ArgumentKind::Local)
        || functions.any(|func| func.insts().any(|inst| uses(func[inst].op)))
}

/// Leaves no ids but the global ones. The range's sizes have become constants before.
fn derive_ids(kernel: &mut Function, local_size: [u32; 3]) {
    rewrite(kernel, |b, inst| {
        let Op::Query(Query::Axis(axis @ (Axis::LocalId | Axis::GroupId), dimension)) = b.func[inst].op else {
            return None;
        };
        let global = b.query(Query::Axis(Axis::GlobalId, dimension));
        let global = b.resize(global, Scalar::I32, false);
        let op = if axis == Axis::LocalId { Binary::URem } else { Binary::UDiv };
        let id = b.binary_imm(op, global, local_size[usize::from(dimension)].into());
        Some(b.resize(id, Scalar::I64, false))
    });
}

/// Blocks that divide a grid of threads, and that are as like the application's work-groups as is good.
fn choose_shape(extent: [u32; 3], local_size: [u32; 3], may_widen: bool) -> Option<Shape> {
    let mut threads =
        [0, 1, 2].map(|axis| (1..=local_size[axis]).rfind(|&size| extent[axis].is_multiple_of(size)).unwrap_or(1));
    let total = |threads: [u32; 3]| threads.iter().product::<u32>();
    let may_double = |threads: [u32; 3], axis: usize| extent[axis].is_multiple_of(2 * threads[axis]);
    let most = total(local_size).max(BLOCK_THREADS);
    while may_widen && threads[0] < WARP && may_double(threads, 0) {
        if 2 * total(threads) > most {
            let Some(axis) =
                [2, 1].into_iter().filter(|&axis| threads[axis] % 2 == 0).max_by_key(|&axis| threads[axis])
            else {
                break;
            };
            threads[axis] /= 2;
        }
        threads[0] *= 2;
    }
    // The third axis is left alone, since it has a lower limit.
    let axes: &[usize] = if may_widen || threads[0] >= WARP { &[0, 1] } else { &[1] };
    while 2 * total(threads) <= BLOCK_THREADS
        && let Some(&axis) = axes.iter().find(|&&axis| may_double(threads, axis))
    {
        threads[axis] *= 2;
    }
    let blocks = [0, 1, 2].map(|axis| extent[axis] / threads[axis]);
    let is_as_full = total(threads) >= total(local_size).min(BLOCK_THREADS / 2);
    (is_as_full && blocks[1].max(blocks[2]) <= MAX_BLOCKS).then_some(Shape { blocks, threads })
}

/// Whether neighbours along the first axis seem to access neighbouring elements. Either answer is safe.
fn runs_along_rows(kernel: &Function) -> bool {
    const FAR: u64 = u64::MAX;
    const LARGEST_ELEMENT: u64 = 16;
    let cfg = Cfg::new(kernel);
    // About how much each value differs from the neighbour's.
    let mut distances = SecondaryMap::<Value, u64>::new();
    for &block in &cfg.order {
        for (position, &param) in kernel[block].params.iter().enumerate() {
            let incoming = cfg.entries(block).map(|from| distances[edge(kernel, from).args[position]]);
            distances[param] = incoming.max().unwrap_or(0);
        }
        for &inst in &kernel[block].insts {
            let largest = |values: &[Value]| values.iter().map(|&value| distances[value]).max().unwrap_or(0);
            if largest(kernel[inst].addresses()) > LARGEST_ELEMENT {
                return false;
            }
            let Inst { op, ref args, .. } = kernel[inst];
            let scaled = |(term, factor): (Value, i64)| distances[term].saturating_mul(factor.unsigned_abs());
            distances[inst] = match op {
                Op::Query(Query::Axis(_, 0)) => 1,
                _ if let Some(sum) = Linear::of(kernel, inst) => sum.terms.into_iter().map(scaled).max().unwrap_or(0),
                Op::Select => largest(&args[1..]),
                Op::Binary(Binary::Mul | Binary::Shl) | Op::Load(_) | Op::Call(_) if largest(args) > 0 => FAR,
                _ => largest(args),
            };
        }
    }
    true
}

/// A guess at the cycles that a thread keeps its multiprocessor's units busy for.
fn cost(func: &Function) -> f64 {
    /// A multiprocessor has a quarter as many units for accesses as for arithmetic.
    const ACCESS: f64 = 4.0;
    const ITERATIONS: f64 = 16.0;
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let of_instruction = |&inst: &Value| match func[inst].op {
        Op::Argument(_) | Op::Load(Access { space: Space::Launch, .. }) => 0.0,
        // It becomes the offset of an access.
        Op::PtrAdd if func[func[inst].args[1]].op.is_constant() => 0.0,
        Op::Load(_) | Op::Store(_) | Op::SurfaceStore(..) => ACCESS,
        _ => 1.0,
    };
    let of_block = |&block: &Block| {
        ITERATIONS.powi(loops.depth(block) as i32) * func[block].insts.iter().map(of_instruction).sum::<f64>()
    };
    cfg.order.iter().map(of_block).sum()
}

#[test]
fn blocks_grow_from_the_work_groups() {
    let threads =
        |extent, local_size, may_widen| choose_shape(extent, local_size, may_widen).map(|shape| shape.threads);
    assert_eq!(threads([4096, 4096, 1], [8, 8, 1], true), Some([32, 8, 1]));
    assert_eq!(threads([4096, 4096, 1], [8, 8, 1], false), Some([8, 32, 1]));
    assert_eq!(threads([256, 256, 256], [8, 8, 4], true), Some([32, 2, 4]));
    assert_eq!(threads([1 << 20, 1, 1], [64, 1, 1], false), Some([256, 1, 1]));
    assert_eq!(threads([1 << 20, 1, 1], [1024, 1, 1], true), Some([1024, 1, 1]));
    assert_eq!(threads([24, 1001, 1], [8, 28, 1], true), None);
}
