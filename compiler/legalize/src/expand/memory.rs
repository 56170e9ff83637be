//! Masked, narrow and indexed accesses.
//!
//! No expansion writes a byte that the instruction would not. None reads one, except in a page in which it does read
//! one. A masked store to unshared memory is the exception to both.

use crate::shuffle::{permute, shuffle};
use crate::term::{Term, Terms, lane_of};
use std::cmp::Ordering;
use weft_ir::analysis::unanimous;
use weft_ir::{Access, Binary, Convert, Hint, Op, Scalar, Type, Unary, Width};

/// No system has smaller pages.
const PAGE: i64 = 4096;
/// Loading up to this many lanes one by one is quicker than a test of the page.
const FEW_LANES: usize = 4;

/// Any vector access, taken apart.
struct Transfer<'e> {
    access: Access,
    /// The type of the data in registers.
    ty: Type,
    base: Term<'e>,
    mask: Term<'e>,
    stored: Option<Term<'e>>,
    /// Empty if the lanes are contiguous.
    indices: Terms<'e>,
    /// The bytes from one lane, or from one index, to the next.
    scale: u32,
}

/// Handles masks that are all set or all clear, or that cover whole words of narrow lanes, and accesses of one lane.
pub fn simplify(draft: Term<'_>) -> Option<Term<'_>> {
    let transfer = Transfer::of(draft.op().access()?, draft);
    match transfer.mask.as_const() {
        Some(0) => Some(draft.emitter.constant(draft.ty(), 0)),
        Some(_) if transfer.indices.is_empty() => Some(transfer.unmasked()),
        _ if transfer.ty.is_narrow() => transfer.in_words().or_else(|| transfer.widened_words()),
        _ => (!transfer.ty.is_vector()).then(|| transfer.by_lanes()),
    }
}

pub fn expand(access: Access, draft: Term<'_>) -> Term<'_> {
    let transfer = Transfer::of(access, draft);
    let Transfer { ty, mask, stored, .. } = transfer;
    let is_set = |lane| mask.const_lane(lane) == Some(1);
    match draft.op() {
        Op::Gather(..) => transfer.through_words().unwrap_or_else(|| transfer.by_lanes()),
        Op::MaskedLoad(_) if is_set(0) && is_set(ty.lanes - 1) && !access.volatile => {
            mask.select(transfer.unmasked(), 0)
        }
        Op::MaskedStore(_) if let Some(value) = stored.filter(|_| access.space.is_unshared()) => transfer.blend(value),
        Op::MaskedLoad(_) if (0..ty.lanes).filter(|&lane| is_set(lane)).count() > FEW_LANES && !access.volatile => {
            transfer.as_words().unwrap_or_else(|| transfer.load_within_page())
        }
        _ if mask.op().is_constant() && ty.is_narrow() => transfer.by_halves(),
        _ if mask.op().is_constant() => transfer.as_words().unwrap_or_else(|| transfer.by_lanes()),
        Op::MaskedLoad(_) if !access.volatile => transfer.load_within_page(),
        Op::Scatter(..) if let Some(value) = stored.filter(|_| !access.volatile) => {
            transfer.scatter_with_repeats(value)
        }
        _ => {
            let bits = mask.mask_bits();
            let partly = || match stored {
                _ if ty.is_narrow() => transfer.by_halves(),
                Some(value) => transfer.store_set_lanes(bits, value),
                None => transfer.by_lanes(),
            };
            draft.emitter.if_else(transfer.is_full(bits), Hint::Cold, || transfer.unmasked(), partly)
        }
    }
}

impl<'e> Transfer<'e> {
    fn of(access: Access, inst: Term<'e>) -> Self {
        let (op, args) = (inst.op(), inst.args());
        let masks = usize::from(!matches!(op, Op::Load(_) | Op::Store(_)));
        let stored = (inst.ty() == Type::VOID).then(|| args[1 + masks]);
        let ty = stored.unwrap_or(inst).ty();
        let mask = if masks == 1 { args[1] } else { inst.emitter.constant(ty.mask(), 1) };
        let indices = args[1 + masks + usize::from(stored.is_some())..].into();
        let scale = if let Op::Gather(_, n) | Op::Scatter(_, n) = op { n.into() } else { access.lane_bytes(ty) };
        Self { access, ty, base: args[0], mask, stored, indices, scale }
    }

    /// The same access with every lane set.
    fn unmasked(&self) -> Term<'e> {
        let mask = self.base.emitter.constant(self.ty.mask(), 1);
        match self.stored {
            Some(value) if !self.indices.is_empty() => {
                let operands = [&[self.base, mask, value], &self.indices[..]].concat();
                self.base.emitter.inst(Op::Scatter(self.access, self.scale as u8), Type::VOID, &operands)
            }
            _ if !self.indices.is_empty() => Self { mask, indices: self.indices.clone(), ..*self }.by_lanes(),
            Some(value) => self.base.store(self.access, value),
            None => self.base.load(self.access, self.ty),
        }
    }

    fn address(&self, index: Term<'e>) -> Term<'e> {
        let index = if index.width() == 32 { index.convert(Convert::SExt, Scalar::I64) } else { index };
        self.base.offset(index << i64::from(self.scale.ilog2()))
    }

    fn lane_address(&self, lane: u16) -> Term<'e> {
        let number = || self.base.emitter.constant(Type::I64, lane.into());
        self.address(if self.indices.is_empty() { number() } else { lane_of(&self.indices, lane) })
    }

    /// One scalar access after another. Loads do not branch.
    fn by_lanes(&self) -> Term<'e> {
        let emitter = self.base.emitter;
        let bits = self.ty.is_vector().then(|| self.mask.mask_bits());
        let is_set = |lane: u16| bits.map_or(self.mask, |bits| (bits & 1 << lane).differs(0));
        let Some(value) = self.stored else {
            return emitter.assemble(self.ty, |lane| match is_set(lane) {
                set if set.as_const() == Some(0) => emitter.constant(self.ty.lane(), 0),
                set => set
                    .select(self.lane_address(lane), emitter.inst(Op::Zeros, Type::I64, &[]))
                    .load(self.access, self.ty.lane()),
            });
        };
        for lane in 0..self.ty.lanes {
            let (set, store) = (is_set(lane), || self.lane_address(lane).store(self.access, value.lane(lane)));
            match set.as_const() {
                Some(0) => continue,
                Some(_) => store(),
                None => emitter.if_else(set, Hint::None, store, || emitter.nothing()),
            };
        }
        emitter.nothing()
    }

    /// An access of narrow lanes as one of words, if its mask is a constant that splits none.
    fn in_words(&self) -> Option<Term<'e>> {
        let (emitter, per_word) = (self.base.emitter, (4 / self.ty.lane_bytes()) as u16);
        let is_set = |word: u16| unanimous((0..per_word).map(|lane| self.mask.const_lane(word * per_word + lane)))?;
        let set: Vec<u64> = (0..emitter.lanes).map(is_set).collect::<Option<_>>()?;
        let ty = Some(Type::I32.by(emitter.lanes)).filter(|_| self.access.width == Width::Full)?;
        let mask = emitter.lane_constant(ty.mask(), &set);
        Some(match self.stored {
            Some(value) => emitter.inst(
                Op::MaskedStore(self.access),
                Type::VOID,
                &[self.base, mask, value.reinterpret(Scalar::I32)],
            ),
            None => emitter.inst(Op::MaskedLoad(self.access), ty, &[self.base, mask]).reinterpret(self.ty.scalar),
        })
    }

    /// The same for a load of bytes into shorts, unless the target has that: half a register of bytes, widened.
    fn widened_words(&self) -> Option<Term<'e>> {
        let (emitter, lanes) = (self.base.emitter, self.ty.lanes);
        let draft = || emitter.draft(Op::MaskedLoad(self.access), self.ty, &[self.base, self.mask]);
        let set: Vec<u64> = (0..lanes).map(|lane| self.mask.const_lane(lane)).collect::<Option<_>>()?;
        if self.access.width == Width::Full || self.stored.is_some() || emitter.takes(draft()) {
            return None;
        }
        let (ty, access) = (Type::I8.by(2 * lanes), Access { width: Width::Full, ..self.access });
        let mask = emitter.lane_constant(ty.mask(), &[set, vec![0; lanes.into()]].concat());
        let bytes = Self { access, ty, mask, indices: Terms::new(), ..*self }.in_words()?;
        Some(bytes.widen(Convert::ZExt, Scalar::I16)[0])
    }

    /// An access of the first few bytes or shorts, such as a `uchar4`, if they make whole words.
    fn as_words(&self) -> Option<Term<'e>> {
        let (emitter, lanes) = (self.base.emitter, self.ty.lanes);
        let per_word = (4 / self.scale).max(1) as u16;
        let used = (0..lanes).take_while(|&lane| self.mask.const_lane(lane) == Some(1)).count() as u16;
        let is_prefix = (used..lanes).all(|lane| self.mask.const_lane(lane) == Some(0));
        let is_plain = self.indices.is_empty()
            && !self.ty.is_narrow()
            && self.access.width != Width::Full
            && !self.access.volatile;
        if !is_plain || !is_prefix || !used.is_multiple_of(per_word) {
            return None;
        }
        let (access, bits) = (Access { width: Width::Full, ..self.access }, 8 * u64::from(self.scale));
        let for_lanes = |of: &dyn Fn(u16) -> u64| emitter.lane_constant(self.ty, &Vec::from_iter((0..lanes).map(of)));
        let shifts = for_lanes(&|lane| u64::from(lane % per_word) * bits);
        let address = |word: u16| self.base.offset(4 * i64::from(word));
        let Some(value) = self.stored else {
            let everywhere = |word: u16| address(word).load(access, Type::I32).splat(lanes);
            let spread = (1..used / per_word).fold(everywhere(0), |others, word| {
                let source = |lane: u16| u64::from(if lane / per_word == word { lanes + lane } else { lane });
                shuffle(others, everywhere(word), &Vec::from_iter((0..lanes).map(source)))
            });
            return Some(spread >> shifts & for_lanes(&|lane| if lane < used { (1 << bits) - 1 } else { 0 }));
        };
        let words = (0..per_word.ilog2()).fold((value & ((1 << bits) - 1)) << shifts, |parts, level| {
            parts | shuffle(parts, parts, &Vec::from_iter((0..lanes).map(|lane| (lane ^ 1 << level).into())))
        });
        (0..used / per_word).for_each(|word| _ = address(word).store(access, words.lane(word * per_word)));
        Some(emitter.nothing())
    }

    /// A masked access of narrow lanes as two of larger ones, since there are no narrow scalars.
    fn by_halves(&self) -> Term<'e> {
        let emitter = self.base.emitter;
        let half = Type::new(emitter.lane_type(self.ty.lanes / 2), self.ty.lanes / 2);
        let access = Access { width: if self.scale == 1 { Width::Byte } else { Width::Short }, ..self.access };
        let masks = self.mask.widen(Convert::Bitcast, Scalar::Bool);
        let addresses = [self.base, self.base.offset(i64::from(access.bytes(half)))];
        let Some(value) = self.stored else {
            let loaded = [0, 1].map(|at| emitter.inst(Op::MaskedLoad(access), half, &[addresses[at], masks[at]]));
            return Term::narrow(loaded, Convert::Wrap, self.ty.scalar);
        };
        for (at, part) in value.widen(Convert::ZExt, half.scalar).into_iter().enumerate() {
            emitter.inst(Op::MaskedStore(access), Type::VOID, &[addresses[at], masks[at], part]);
        }
        emitter.nothing()
    }

    /// A masked load as a whole one, unless that could touch a page that no set lane does.
    fn load_within_page(&self) -> Term<'e> {
        let emitter = self.base.emitter;
        let bits = self.mask.mask_bits();
        let is_in_one_page = (self.base & (PAGE - 1)).less(PAGE + 1 - i64::from(self.access.bytes(self.ty)));
        let whole = || self.mask.select(self.unmasked(), 0);
        let lane_by_lane = || if self.ty.is_narrow() { self.by_halves() } else { self.by_lanes() };
        let some = || emitter.if_else(is_in_one_page, Hint::Cold, whole, lane_by_lane);
        emitter.if_else(bits.differs(0), Hint::None, some, || emitter.constant(self.ty, 0))
    }

    /// A masked store as a whole one, which puts back what the clear lanes find.
    fn blend(&self, value: Term<'e>) -> Term<'e> {
        // Those lanes may lie in another space, whose stores the optimizer takes for unrelated. It must not reuse a load.
        let old = self.base.load(Access { volatile: true, ..self.access }, self.ty);
        self.base.store(self.access, self.mask.select(value, old))
    }

    /// A masked scatter in which each clear lane repeats the store of the last set one. That lane wins in any case, and
    /// no branch depends on which lanes are set.
    fn scatter_with_repeats(&self, value: Term<'e>) -> Term<'e> {
        let (emitter, mask) = (self.base.emitter, self.mask);
        let bits = mask.mask_bits();
        let with_repeats = || {
            let last = bits.unary(Unary::Clz).binary(Binary::Xor, i64::from(u64::BITS - 1));
            let masks = match self.indices[0].ty().lanes.cmp(&self.ty.lanes) {
                Ordering::Less => Terms::from_slice(&mask.widen(Convert::Bitcast, Scalar::Bool)),
                Ordering::Equal => Terms::from_slice(&[mask]),
                Ordering::Greater => Terms::from_slice(&[Term::narrow([mask; 2], Convert::Bitcast, Scalar::Bool)]),
            };
            let last_index = splat_lane(&self.indices, last);
            let indices = masks.iter().zip(&self.indices).map(|(mask, &own)| mask.select(own, last_index));
            [mask.select(value, splat_lane(&[value], last))].into_iter().chain(indices).collect()
        };
        let store_all = || {
            let as_they_are = || [value].into_iter().chain(self.indices.iter().copied()).collect();
            let operands = emitter.if_else_each(self.is_full(bits), Hint::None, as_they_are, with_repeats);
            Self { stored: Some(operands[0]), indices: operands[1..].into(), ..*self }.unmasked()
        };
        emitter.if_else(bits.differs(0), Hint::None, store_all, || emitter.nothing())
    }

    /// Whether `bits` has one for every lane.
    fn is_full(&self, bits: Term<'e>) -> Term<'e> {
        bits.equals((u64::MAX >> (64 - self.ty.lanes)) as i64)
    }

    /// A loop over the set bits, which is short to compile however many lanes there are.
    fn store_set_lanes(&self, bits: Term<'e>, value: Term<'e>) -> Term<'e> {
        let emitter = self.base.emitter;
        let store_lowest = |bits: Term<'e>| {
            let lane = bits.unary(Unary::Ctz);
            let pick = |registers: &[Term<'e>]| splat_lane(registers, lane).lane(0);
            let index = if self.indices.is_empty() { lane } else { pick(&self.indices) };
            self.address(index).store(self.access, pick(&[value]));
            let rest = bits & (bits - 1);
            (rest.differs(0), rest)
        };
        let store_all = || {
            emitter.do_while(bits, store_lowest);
            emitter.nothing()
        };
        emitter.if_else(bits.differs(0), Hint::None, store_all, || emitter.nothing())
    }

    /// A narrow gather as a gather of the aligned words that hold its lanes, if the target has that.
    fn through_words(&self) -> Option<Term<'e>> {
        let emitter = self.base.emitter;
        let op = Op::Gather(Access { width: Width::Full, ..self.access }, self.scale.max(4) as u8);
        let operands = |base, indices: &[Term<'e>]| [&[base, self.mask], indices].concat();
        if self.access.width == Width::Full
            || !emitter.takes(emitter.draft(op, self.ty, &operands(self.base, &self.indices)))
        {
            return None;
        }
        let (skew, index_ty) = (self.base & 3, self.indices[0].ty());
        let skew = if index_ty.lane_bits() == 32 { skew.convert(Convert::Wrap, Scalar::I32) } else { skew };
        let skew = skew.splat(index_ty.lanes);
        let shift = i64::from(self.scale.min(4).ilog2());
        let locate = |&index: &Term<'e>| match shift {
            2 => (index, skew),
            _ => {
                let byte = ((index & (3 >> shift)) << shift) + skew;
                (index.ashr(2 - shift) + (byte >> 2), byte & 3)
            }
        };
        let (words, bytes): (Terms, Terms) = self.indices.iter().map(locate).unzip();
        let byte =
            if let [low, high] = bytes[..] { Term::narrow([low, high], Convert::Wrap, Scalar::I32) } else { bytes[0] };
        let lane_ones = (1 << (8 * self.access.lane_bytes(self.ty))) - 1;
        let gather = || emitter.inst(op, self.ty, &operands(self.base & !3, &words)) >> (byte << 3) & lane_ones;
        if self.access.width == Width::Byte {
            return Some(gather());
        }
        let none_straddles = (self.mask & byte.equals(3)).mask_bits().equals(0);
        Some(emitter.if_else(none_straddles, Hint::Cold, gather, || self.by_lanes()))
    }
}

/// A register with one lane of `registers` in all of its own. `lane` is an `i64`.
fn splat_lane<'e>(registers: &[Term<'e>], lane: Term<'e>) -> Term<'e> {
    let number = if registers[0].width() == 32 { lane.convert(Convert::Wrap, Scalar::I32) } else { lane };
    permute(registers, number.splat(registers[0].ty().lanes))
}
