//! Turns the like chains of a huge block, such as the components of a `uint16` hash, into a loop over them.
//!
//! Written out, they would not fit the CPU's cache of decoded instructions. Instructions whose expressions have one
//! shape form a *bundle*, in which the nth belongs to the nth chain. Only arithmetic goes into the loop. What differs
//! from chain to chain enters it, and leaves it, through private arrays.

use rustc_hash::{FxHashMap, FxHashSet};
use weft_ir::*;

/// The fewest instructions that are worth rolling, and the most that an iteration should have.
const MIN_ROLLED: usize = 8192;
const MAX_BODY: usize = 4096;
/// The fewest bundles for each array.
const WORTHWHILE: usize = 16;
const PRIVATE: Access = Access::new(Space::Private);

type Bundle = Vec<Value>;
/// The array and the chain of each value that a loop leaves in memory.
type Homes = FxHashMap<Value, (Slot, usize)>;

pub fn reroll(func: &mut Function) -> bool {
    let huge: Vec<Block> = func.blocks.keys().filter(|&block| func[block].insts.len() >= MIN_ROLLED).collect();
    if huge.is_empty() {
        return false;
    }
    let mut uses = SecondaryMap::<Value, usize>::new();
    let operands = func.insts().flat_map(|inst| func[inst].args.iter().copied());
    operands.chain(func.blocks.values().flat_map(|block| block.terminator.uses())).for_each(|value| uses[value] += 1);

    let mut homes = Homes::default();
    for block in huge {
        if let Some(chains) = Chains::find(func, block, &uses) {
            chains.roll(func, block, &mut homes);
        }
    }
    fetch_at_uses(func, &homes);
    !homes.is_empty()
}

/// The bundles of the size that covers most of the block, operands first.
fn like_instructions(func: &Function, block: Block) -> Vec<Bundle> {
    let (mut shapes, mut positions) = (FxHashMap::<Value, usize>::default(), FxHashMap::default());
    let mut bundles = Vec::<Bundle>::new();
    for &inst in &func[block].insts {
        let Inst { op, ty, ref args, .. } = func[inst];
        if matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Fma | Op::Select) {
            let operand = |&arg: &Value| (shapes.get(&arg).copied(), func.as_const(arg), func.ty(arg));
            let shape = (op, ty, args.iter().map(operand).collect::<Vec<_>>());
            let position = *positions.entry(shape).or_insert(bundles.len());
            bundles.resize(bundles.len().max(position + 1), Bundle::new());
            bundles[position].push(inst);
            shapes.insert(inst, position);
        }
    }
    let mut covered = FxHashMap::<usize, usize>::default();
    bundles.iter().for_each(|bundle| *covered.entry(bundle.len()).or_default() += bundle.len());
    let size = covered.into_iter().max_by_key(|&(size, covered)| (covered, size)).map_or(1, |(size, _)| size);
    // One shape may serve several bundles, which then follow each other.
    bundles.retain(|bundle| size > 1 && bundle.len().is_multiple_of(size));
    let mut bundles: Vec<Bundle> = bundles.iter().flat_map(|bundle| bundle.chunks(size)).map(Vec::from).collect();
    bundles.sort_by_key(|bundle| bundle[0]);
    bundles
}

/// The instructions that cannot come before the loop.
fn dependents(func: &Function, block: Block, bundles: &[Bundle]) -> FxHashSet<Value> {
    let (mut late, mut after_effect): (FxHashSet<Value>, _) = (bundles.iter().flatten().copied().collect(), false);
    for &inst in &func[block].insts {
        let is_ordered = func[inst].op.effect() != Effect::Pure;
        if (is_ordered && after_effect) || func[inst].args.iter().any(|arg| late.contains(arg)) {
            late.insert(inst);
            after_effect |= is_ordered;
        }
    }
    late
}

fn operands(func: &Function, bundle: &[Value]) -> impl Iterator<Item = Bundle> {
    (0..func[bundle[0]].args.len()).map(|at| bundle.iter().map(|&inst| func[inst].args[at]).collect())
}

struct Chains {
    count: usize,
    body: Vec<Bundle>,
    inputs: Vec<Bundle>,
    outputs: Vec<Bundle>,
    late: FxHashSet<Value>,
}

impl Chains {
    fn find(func: &Function, block: Block, uses: &SecondaryMap<Value, usize>) -> Option<Self> {
        let mut body = like_instructions(func, block);
        let late = dependents(func, block, &body);
        // How often the loop uses each bundle that it has.
        let (mut inner_uses, mut inputs) = (FxHashMap::<Bundle, usize>::default(), Vec::new());
        body.retain(|bundle| {
            let is_early = |operand: &Bundle| !operand.iter().any(|value| late.contains(value));
            let fits = operands(func, bundle).all(|operand| inner_uses.contains_key(&operand) || is_early(&operand));
            if fits {
                for operand in operands(func, bundle).filter(|operand| operand.iter().any(|&own| own != operand[0])) {
                    if !inner_uses.contains_key(&operand) {
                        inputs.push(operand.clone());
                    }
                    *inner_uses.entry(operand).or_default() += 1;
                }
                inner_uses.insert(bundle.clone(), 0);
            }
            fits
        });
        let is_used_outside = |bundle: &&Bundle| bundle.iter().any(|&value| uses[value] > inner_uses[*bundle]);
        let (count, outputs): (_, Vec<_>) =
            (body.first()?.len(), body.iter().filter(is_used_outside).cloned().collect());
        let pays = count * body.len() >= MIN_ROLLED && (inputs.len() + outputs.len()) * WORTHWHILE <= body.len();
        (pays && !outputs.is_empty()).then_some(Self { count, body, inputs, outputs, late })
    }

    fn roll(&self, func: &mut Function, block: Block, homes: &mut Homes) {
        let mut arrays_for = |bundles: &[Bundle]| -> Vec<Slot> {
            let widths: Vec<u32> = bundles.iter().map(|bundle| func.ty(bundle[0]).storable().lane_bytes()).collect();
            let array = |align| func.slots.push(SlotData { size: u64::from(align) * self.count as u64, align });
            widths.into_iter().map(array).collect()
        };
        let (sources, targets) = (arrays_for(&self.inputs), arrays_for(&self.outputs));
        for (bundle, &array) in self.outputs.iter().zip(&targets) {
            homes.extend(bundle.iter().enumerate().map(|(chain, &value)| (value, (array, chain))));
        }

        let (insts, terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator.clone());
        let (after, before): (Vec<Value>, _) = insts.into_iter().partition(|inst| self.late.contains(inst));
        func[block].insts = before;
        let b = &mut Builder::new(func, block);
        for (bundle, &array) in self.inputs.iter().zip(&sources) {
            for (chain, &value) in (0..).zip(bundle) {
                let chain = b.int(Type::I64, chain);
                put(b, array, chain, value);
            }
        }
        // Several chains at once hide each other's latency.
        let fit = |&together: &usize| self.count.is_multiple_of(together) && together * self.body.len() <= MAX_BODY;
        let (together, zero) = ((1..self.count).rfind(fit).unwrap_or(1) as i64, b.int(Type::I64, 0));
        b.do_while(&[zero], |b, first| {
            b.func[b.block].hint = Hint::Rolled;
            let chains: Vec<Value> = (0..together).map(|chain| b.binary_imm(Binary::Add, first[0], chain)).collect();
            self.iterate(b, &chains, &sources, &targets);
            let next = b.binary_imm(Binary::Add, first[0], together);
            (b.compare_imm(Compare::ULt, next, self.count as i64), Values::from_slice(&[next]))
        });
        let rolled: FxHashSet<Value> = self.body.iter().flatten().copied().collect();
        b.func[b.block].insts.extend(after.into_iter().filter(|inst| !rolled.contains(inst)));
        b.terminate(terminator);
    }

    fn iterate(&self, b: &mut Builder<'_>, chains: &[Value], sources: &[Slot], targets: &[Slot]) {
        let mut copies = FxHashMap::<&[Value], Vec<Value>>::default();
        for (bundle, &array) in self.inputs.iter().zip(sources) {
            copies.insert(bundle, chains.iter().map(|&chain| get(b, array, chain, b.ty(bundle[0]))).collect());
        }
        for bundle in &self.body {
            let Inst { op, ty, location, .. } = b.func[bundle[0]];
            let operands: Vec<Bundle> = operands(b.func, bundle).collect();
            b.location = location;
            let copy = |at: usize| {
                let own = |operand: &Bundle| copies.get(&operand[..]).map_or(operand[0], |copies| copies[at]);
                b.inst(op, ty, &operands.iter().map(own).collect::<Values>())
            };
            let made = (0..chains.len()).map(copy).collect();
            copies.insert(bundle, made);
        }
        for (bundle, &array) in self.outputs.iter().zip(targets) {
            chains.iter().zip(&copies[&bundle[..]]).for_each(|(&chain, &value)| put(b, array, chain, value));
        }
    }
}

/// A value is loaded no sooner than it is needed, since many are needed only on rare paths.
fn fetch_at_uses(func: &mut Function, homes: &Homes) {
    let fetch = |b: &mut Builder<'_>, value: Value| {
        let Some(&(array, chain)) = homes.get(&value) else { return value };
        let chain = b.int(Type::I64, chain as i64);
        get(b, array, chain, b.ty(value))
    };
    for block in func.blocks.keys().filter(|_| !homes.is_empty()) {
        let (insts, mut terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator.clone());
        let b = &mut Builder::new(func, block);
        for inst in insts {
            b.func[inst].args = b.func[inst].args.clone().into_iter().map(|arg| fetch(b, arg)).collect();
            b.func[block].insts.push(inst);
        }
        terminator.map_uses(|value| fetch(b, value));
        b.terminate(terminator);
    }
}

fn element(b: &mut Builder<'_>, array: Slot, chain: Value) -> Value {
    let start = b.inst(Op::Slot(array), Type::I64, &[]);
    let offset = b.binary_imm(Binary::Mul, chain, b.func[array].align.into());
    b.ptr_add(start, offset)
}

fn put(b: &mut Builder<'_>, array: Slot, chain: Value, value: Value) {
    let (address, word) = (element(b, array, chain), b.pack(value));
    b.store(PRIVATE, address, word);
}

fn get(b: &mut Builder<'_>, array: Slot, chain: Value, ty: Type) -> Value {
    let address = element(b, array, chain);
    let word = b.load(PRIVATE, ty.storable(), address);
    b.unpack(ty, word)
}
