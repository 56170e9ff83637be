//! Rewrites private arrays with computed indices so that they can leave private memory all the same, where every
//! access would be a gather or a scatter. Both passes leave the rest to [`promote_slots`](super::promote_slots).

use super::uses::{Pointer, Uses};
use weft_ir::analysis::{Affine, Cfg};
use weft_ir::*;

const MAX_TABLE_BYTES: u64 = 1 << 16;
/// An access becomes a comparison and a selection for each element.
const MAX_SELECTED: u64 = 4;
const MAX_ADDRESS_DEPTH: u32 = 6;

/// The loads, stores, copies and fills of each slot that does not escape, in reverse postorder.
fn accesses(func: &Function, cfg: &Cfg, uses: &Uses) -> SecondaryMap<Slot, Vec<(Block, Value)>> {
    let mut accesses = SecondaryMap::<Slot, Vec<_>>::new();
    for &block in &cfg.order {
        for &inst in func[block].insts.iter().filter(|&&inst| func[inst].op.effect() != Effect::Pure) {
            let pointers = func[inst].args.iter().filter_map(|&arg| uses.pointers[arg]);
            pointers.filter(|to| !uses.slots[to.slot].escapes).for_each(|to| accesses[to.slot].push((block, inst)));
        }
    }
    accesses
}

/// Puts in each instruction's place what `replace` emits. Only the blocks that are listed are visited.
fn rewrite(func: &mut Function, mut blocks: Vec<Block>, mut replace: impl FnMut(&mut Builder, Value) -> bool) {
    blocks.sort_unstable();
    blocks.dedup();
    for block in blocks {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func[block].insts) {
            b.location = b.func[inst].location;
            if !replace(&mut b, inst) {
                b.func[block].insts.push(inst);
            }
        }
    }
}

/// An array that one block fills with constants, ahead of any read, becomes a copy of a new constant variable.
/// Returns whether there was one.
pub fn make_tables(func: &mut Function, module: &mut Module) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let uses = Uses::new(func, &cfg);
    let mut blocks = Vec::new();
    // For each write, the table if it is the last.
    let mut writes = SecondaryMap::<Value, Option<Option<(Slot, Global)>>>::new();
    for (slot, accesses) in accesses(func, &cfg, &uses).iter() {
        let is_write = |&&(_, inst): &&(Block, Value)| !matches!(func[inst].op, Op::Load(_));
        let (first, rest) = accesses.split_at(accesses.iter().take_while(is_write).count());
        let Some(&(block, last)) = first.last() else { continue };
        let SlotData { size, align } = func[slot];
        if size > MAX_TABLE_BYTES || first[0].0 != block || rest.iter().any(|access| is_write(&access)) {
            continue;
        }
        let mut bytes = vec![0; size as usize];
        if first.iter().all(|&(_, write)| apply(func, &uses, write, &mut bytes).is_some()) {
            let (name, space) = (format!("{}.table{}", func.name, module.globals.len()), Space::Constant);
            let table = module.define_global(GlobalData {
                name,
                space,
                size,
                align,
                bytes: bytes.into(),
                addresses: Vec::new(),
            });
            first.iter().for_each(|&(_, write)| writes[write] = Some((write == last).then_some((slot, table))));
            blocks.push(block);
        }
    }
    rewrite(func, blocks, |b, inst| {
        if let Some(Some((slot, table))) = writes[inst] {
            let [to, from] = [Op::Slot(slot), Op::Global(table)].map(|op| b.inst(op, Type::I64, &[]));
            let size = b.int(Type::I64, b.func[slot].size as i64);
            b.inst(Op::Copy(Space::Private, Space::Constant), Type::VOID, &[to, from, size]);
        }
        writes[inst].is_some()
    });
    !writes.is_empty()
}

/// Does a write to `bytes`, if all of it is constant.
fn apply(func: &Function, uses: &Uses, write: Value, bytes: &mut [u8]) -> Option<()> {
    let Inst { op, ref args, .. } = func[write];
    let (start, bits) = (usize::try_from(uses.pointers[args[0]]?.offset?).ok()?, func.as_const(args[1])?);
    match op {
        Op::Store(access) if !func.ty(args[1]).is_vector() => {
            let size = access.lane_bytes(func.ty(args[1])) as usize;
            bytes.get_mut(start..start + size)?.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Op::Fill(_) => bytes.get_mut(start..)?.get_mut(..func.as_const(args[2])? as usize)?.fill(bits as u8),
        _ => return None,
    }
    Some(())
}

/// In an array of a few elements, an access at a computed index becomes a choice among all of them. Returns whether
/// there was one.
pub fn select_elements(func: &mut Function) -> bool {
    if func.slots.values().all(|slot| slot.size > 8 * MAX_SELECTED) {
        return false;
    }
    let cfg = Cfg::new(func);
    let uses = Uses::new(func, &cfg);
    let is_computed =
        |func: &Function, inst: Value| uses.pointers[func[inst].args[0]].is_some_and(|to| to.offset.is_none());
    let (mut blocks, mut chosen) = (Vec::new(), EntitySet::new());
    for (slot, accesses) in accesses(func, &cfg, &uses).iter() {
        let computed = accesses.iter().filter(|&&(_, inst)| is_computed(func, inst));
        let is_element = |&(_, inst): &(Block, Value)| {
            element(func, inst).is_some_and(|(_, _, size)| {
                func[slot].size <= MAX_SELECTED * size && is_multiple(func, func[inst].args[0], size)
            })
        };
        if computed.clone().all(is_element) {
            blocks.extend(computed.clone().map(|&(block, _)| block));
            chosen.extend(computed.map(|&(_, inst)| inst));
        }
    }
    let mut renames = Renames::default();
    rewrite(func, blocks, |b, inst| {
        if let Some((access, ty, size)) = element(b.func, inst).filter(|_| chosen.contains(inst))
            && let Some(Pointer { slot, .. }) = uses.pointers[b.func[inst].args[0]]
        {
            let (address, stored) = (b.func[inst].args[0], b.func[inst].args.get(1).copied());
            let base = b.inst(Op::Slot(slot), Type::I64, &[]);
            let offset = b.binary(Binary::Sub, address, base);
            let offset = b.convert(Convert::Wrap, Scalar::I32, offset);
            let mut result = None;
            for start in (0..b.func[slot].size / size).map(|index| (index * size) as i64) {
                let (address, is_it) = (b.ptr_add_imm(base, start), b.compare_imm(Compare::Eq, offset, start));
                let old = b.load(access, ty, address);
                if let Some(stored) = stored {
                    let new = b.select(is_it, stored, old);
                    b.store(access, address, new);
                } else {
                    result = Some(result.map_or(old, |other| b.select(is_it, old, other)));
                }
            }
            if stored.is_none() {
                renames.insert(inst, result.unwrap_or_else(|| b.int(ty, 0)));
            }
        }
        chosen.contains(inst)
    });
    func.rename(&renames);
    !chosen.is_empty()
}

/// The access, type and size of a scalar load or store.
fn element(func: &Function, inst: Value) -> Option<(Access, Type, u64)> {
    let Inst { op: Op::Load(access) | Op::Store(access), ty, ref args, .. } = func[inst] else { return None };
    let ty = args.get(1).map_or(ty, |&stored| func.ty(stored));
    (!ty.is_vector()).then(|| (access, ty, access.lane_bytes(ty).into()))
}

/// Whether an address's offset in its slot is plainly a multiple of `size`.
fn is_multiple(func: &Function, address: Value, size: u64) -> bool {
    let Affine { terms, constant } = Affine::of(func, address, MAX_ADDRESS_DEPTH);
    let factors = terms.iter().filter(|&&(term, _)| !matches!(func[term].op, Op::Slot(_))).map(|&(_, factor)| factor);
    factors.chain([constant]).all(|part| part % size as i64 == 0)
}
