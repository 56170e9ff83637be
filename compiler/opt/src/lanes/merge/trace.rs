//! Following a lane back to what computes or loads it, through the instructions that only move it.

use super::Merger;
use crate::lanes::demand::ALL;
use crate::lanes::shift_count;
use weft_ir::*;

/// How many instructions a lane is followed through.
const MAX_MOVES: usize = 16;

/// One lane of a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pick {
    pub value: Value,
    pub lane: u16,
}

/// The lanes of a vector that is yet to be made. Those that are missing may hold anything.
pub type Picks = Vec<Option<Pick>>;

/// A lane of which only so many low bits matter.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub pick: Pick,
    pub bits: u32,
}

/// Some of a lane's bits.
#[derive(Clone, Copy)]
struct Field {
    pick: Pick,
    offset: u32,
    bits: u32,
}

impl Field {
    fn mask(self) -> u64 {
        ((1 << self.bits) - 1) << self.offset
    }
}

const NARROW: [(Width, u32); 2] = [(Width::Short, 16), (Width::Byte, 8)];

impl Merger<'_> {
    /// The elements that a store writes, and their size, if they come from several vectors.
    pub(super) fn stored_picks(&mut self, store: Value) -> Option<(Access, Picks)> {
        let (access, value) = (self.b.func[store].op.access()?, self.b.func[store].args[1]);
        let lanes = (0..self.b.ty(value).lanes).map(|lane| Pick { value, lane });
        let is_of_words = self.b.ty(value).scalar == Scalar::I32 && access.width == Width::Full;
        for (width, bits) in NARROW.into_iter().filter(|_| is_of_words) {
            let fields_of = |pick| (0..32).step_by(bits as usize).map(move |offset| Field { pick, offset, bits });
            let fields: Vec<Field> = lanes.clone().flat_map(fields_of).collect();
            let is_packed = |word: Pick| self.b.func[word.value].op == Op::Binary(Binary::Or);
            if is_packed(self.origin(fields[0].pick, ALL))
                && let Some(picks) = fields.into_iter().map(|field| self.packed(field, width).map(Some)).collect()
            {
                return Some((Access { width, ..access }, picks));
            }
        }
        let bits = 8 * access.lane_bytes(Type::I32);
        let wanted: Vec<_> = lanes.map(|pick| Some(Wanted { pick, bits })).collect();
        matches!(self.b.func[value].op, Op::Shuffle(_)).then(|| (access, self.resolve(&wanted)))
    }

    /// The lane whose low bits were put into this field of a word.
    fn packed(&mut self, field: Field, width: Width) -> Option<Pick> {
        let last = self.moves(field).last()?;
        let ty = self.b.ty(last.pick.value);
        let is_zero = self.facts.ranges.of(last.pick.value).bits & last.mask() == 0;
        match self.b.func.const_lane(last.pick.value, last.pick.lane.into()).or(is_zero.then_some(0)) {
            Some(word) => Some(Pick { value: self.b.func.constant(ty, (word & last.mask()) >> last.offset), lane: 0 }),
            None if self.is_in_loaded_word(last) => Some(self.reloaded(last, width, false)),
            None => self.moves(field).filter(|field| field.offset == 0).last().map(|field| field.pick),
        }
    }

    /// Where the lanes come from. If they were cut out of loaded words, they are lanes of a narrow load instead.
    pub(super) fn resolve(&mut self, wanted: &[Option<Wanted>]) -> Picks {
        let mut picks: Picks = wanted.iter().map(|lane| lane.map(|lane| self.origin(lane.pick, lane.bits))).collect();
        for (width, bits) in NARROW.into_iter().rev() {
            let loaded: Vec<_> = wanted.iter().map(|&lane| self.loaded_field(lane?, bits)).collect();
            // Words of which only the low bits matter are not records of narrow fields.
            if loaded.iter().flatten().any(|(field, _)| field.offset > 0) {
                for (pick, loaded) in picks.iter_mut().zip(loaded) {
                    *pick = loaded.map(|(field, signed)| self.reloaded(field, width, signed)).or(*pick);
                }
                break;
            }
        }
        picks
    }

    /// The earliest lane that has the same low bits.
    fn origin(&self, pick: Pick, bits: u32) -> Pick {
        self.moves(Field { pick, offset: 0, bits })
            .filter(|field| field.offset == 0)
            .last()
            .map_or(pick, |field| field.pick)
    }

    /// The field of a loaded word that gives the wanted bits, and whether its sign must be extended for that.
    fn loaded_field(&self, Wanted { pick, bits: wanted }: Wanted, bits: u32) -> Option<(Field, bool)> {
        if self.b.ty(pick.value).scalar != Scalar::I32 {
            return None;
        }
        let suffices = |&signed: &bool| wanted <= bits || self.facts.ranges.fits(pick.value, bits, signed);
        let signed = [false, true].into_iter().find(suffices)?;
        let field = self.moves(Field { pick, offset: 0, bits }).last()?;
        self.is_in_loaded_word(field).then_some((field, signed))
    }

    fn is_in_loaded_word(&self, Field { pick, offset, bits }: Field) -> bool {
        let is_plain = |access: Access| access.width == Width::Full && !access.volatile;
        matches!(self.b.func[pick.value].op, Op::Load(access) if is_plain(access)) && offset % bits == 0
    }

    /// A field of a loaded word, as a lane of a narrow load from the same place.
    fn reloaded(&mut self, Field { pick, offset, bits }: Field, width: Width, signed: bool) -> Pick {
        let per_word = (32 / bits) as u16;
        let lane = pick.lane * per_word + (offset / bits) as u16;
        if let Some(&value) = self.reloads.get(&(pick.value, width, signed)) {
            return Pick { value, lane };
        }
        let unsigned = signed.then(|| self.reloaded(Field { pick, offset, bits }, width, false).value);
        let value = self.after([pick.value].into_iter(), |b| {
            if let Some(unsigned) = unsigned {
                let raised = b.binary_imm(Binary::Shl, unsigned, (32 - bits).into());
                return b.binary_imm(Binary::AShr, raised, (32 - bits).into());
            }
            let Inst { mut op, ty, args, .. } = b.func[pick.value].clone();
            if let Op::Load(access) = &mut op {
                access.width = width;
            }
            b.inst(op, ty.by(ty.lanes * per_word), &args)
        });
        self.reloads.insert((pick.value, width, signed), value);
        Pick { value, lane }
    }

    /// The field, and each earlier place of its bits.
    fn moves(&self, field: Field) -> impl Iterator<Item = Field> {
        std::iter::successors(Some(field), |&field| self.before_move(field)).take(MAX_MOVES)
    }

    fn before_move(&self, field: Field) -> Option<Field> {
        use Binary::*;
        let (func, Pick { value, lane }) = (&*self.b.func, field.pick);
        let Inst { op, ty, ref args, .. } = func[value];
        let from = |operand: usize, offset| Field { pick: Pick { value: args[operand], lane }, offset, ..field };
        let possible = |operand: usize| self.facts.ranges.of(args[operand]).bits;
        let op = match op {
            Op::Shuffle(pattern) => {
                let (source, width) = (func[pattern][usize::from(lane)] as u16, func.ty(args[0]).lanes);
                let pick = Pick { value: args[usize::from(source / width)], lane: source % width };
                return Some(Field { pick, ..field });
            }
            Op::Binary(op) if ty.scalar == Scalar::I32 => op,
            _ => return None,
        };
        match op {
            And => (func.as_const(args[1])? & field.mask() == field.mask()).then(|| from(0, field.offset)),
            Add if possible(0) & possible(1) != 0 => None,
            Or | Xor | Add => {
                (0..2).find(|&idle| possible(idle) & field.mask() == 0).map(|idle| from(1 - idle, field.offset))
            }
            Shl => Some(from(0, field.offset.checked_sub(shift_count(func, value)?)?)),
            LShr | AShr => {
                let offset = field.offset + shift_count(func, value)?;
                (offset + field.bits <= 32).then(|| from(0, offset))
            }
            _ => None,
        }
    }
}
