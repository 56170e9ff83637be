//! Gives accesses that are a constant distance apart one base, so that they need no arithmetic of their own, and so that
//! those to one address show as such.
//!
//! ```text
//! p + 4 * sext((y + 1) * 100 + x)   =>   base + 400,   where base = p + sext(400 * y + 4 * x)
//! p + 4 * sext(y * 100 + x - 1)     =>   base - 4
//! ```
//!
//! The optimizer does that only where it can show that no index wraps. This assumes instead that the launch has
//! [small objects](crate::Class::has_small_objects). A valid offset into one then follows from its low 32 bits, in which all
//! the arithmetic is exact. `hot_kernels_reach_all_of_a_large_buffer` in the device's tests breaks that.

use crate::Request;
use crate::rewrite::rewrite;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weft_ir::analysis::{Affine, Cfg, Field, Linear, root, split_offset, unanimous, without_resizing};
use weft_ir::*;
use weft_spirv::ArgumentKind;

const MAX_DEPTH: u32 = 12;
/// An instruction's offset has 24 bits. Being so small, it also keeps the base's own offset within an `i32`.
const MAX_OFFSET: u32 = 1 << 22;

/// A pointer argument plus multiples of values, modulo 2^32.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Base {
    pointer: Value,
    terms: SmallVec<[(Value, i32); 3]>,
}

pub fn share_bases(kernel: &mut Function, request: Request) {
    if !request.class.has_small_objects {
        return;
    }
    let mut groups = FxHashMap::<Base, Vec<(Value, i32)>>::default();
    for block in Cfg::new(kernel).order {
        for &inst in kernel[block].insts.iter().filter(|&&inst| kernel[inst].op.access().is_some()) {
            if let Some((base, offset)) = take_apart(kernel, kernel[inst].args[0], request) {
                groups.entry(base).or_default().push((inst, offset));
            }
        }
    }
    let present_base = |&(inst, _): &(Value, i32)| split_offset(kernel, kernel[inst].args[0]).0;
    groups.retain(|_, accesses| unanimous(accesses.iter().map(present_base)).is_none());
    let mut moves = FxHashMap::default();
    for (base, accesses) in &groups {
        moves.extend(accesses.iter().map(|&(inst, offset)| (inst, (base, offset))));
    }
    if moves.is_empty() {
        return;
    }
    rewrite(kernel, |b, inst| {
        let &(base, offset) = moves.get(&inst)?;
        let base = base.emit(b);
        b.func[inst].args[0] = b.ptr_add_imm(base, offset.into());
        None
    });
    weft_opt::hoist_invariants(kernel);
    weft_opt::clean_up(kernel);
}

fn take_apart(kernel: &Function, address: Value, request: Request) -> Option<(Base, i32)> {
    let pointer = root(kernel, address);
    let kind = request.interface.kind(Field::of(kernel, pointer)?.argument)?;
    if !matches!(kind, ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image(_)) {
        return None;
    }
    let parts = |value: Value| match without_resizing(kernel, value) {
        inner if inner == value => Linear::of(kernel, value),
        inner => Some(Linear { terms: [(inner, 1)].into_iter().collect(), constant: 0 }),
    };
    let sum = Affine::expanding(kernel, address, MAX_DEPTH, &parts);
    let others = sum.terms.iter().filter(|&&(term, _)| term != pointer);
    let mut terms: SmallVec<_> = others.map(|&(term, factor)| (term, factor as i32)).collect();
    // What is computed earlier comes first, so that a loop's invariants are summed apart.
    terms.sort_unstable();
    let offset = sum.constant as i32;
    (sum.factor_of(pointer) == 1 && offset.unsigned_abs() <= MAX_OFFSET).then_some((Base { pointer, terms }, offset))
}

impl Base {
    fn emit(&self, b: &mut Builder) -> Value {
        let mut bytes = b.int(Type::I32, 0);
        for &(term, factor) in &self.terms {
            let term = b.resize(term, Scalar::I32, true);
            let multiple = b.binary_imm(Binary::Mul, term, factor.into());
            bytes = b.binary(Binary::Add, bytes, multiple);
        }
        let bytes = b.resize(bytes, Scalar::I64, true);
        b.ptr_add(self.pointer, bytes)
    }
}
