//! Work on single lanes, which is the last resort, and shuffles that a target lacks.

use crate::shuffle::{self, permute};
use crate::term::{Term, Terms, lane_of};
use weft_ir::{Convert, Half, Op};

/// A lane that can be had without extracting it from this vector.
pub fn known_lane(vector: Term<'_>, lane: u16) -> Option<Term<'_>> {
    let (emitter, ty) = (vector.emitter, vector.ty());
    if !ty.is_vector() {
        return Some(vector);
    }
    let mut source = (vector, lane);
    // Far enough to see through a vector that was assembled lane by lane, and no further.
    for _ in 0..=ty.lanes {
        let (vector, lane) = source;
        source = match vector.op() {
            Op::Const(_) | Op::Lanes(_) => return Some(emitter.constant(ty.lane(), vector.const_lane(lane)?)),
            Op::Splat => return Some(vector.arg(0)),
            Op::Insert(inserted) if inserted == lane => return Some(vector.arg(1)),
            Op::Insert(_) => (vector.arg(0), lane),
            Op::Shuffle(pattern) => {
                let from = emitter.func()[pattern][usize::from(lane)] as u16;
                (vector.arg((from / ty.lanes).into()), from % ty.lanes)
            }
            Op::Widen(Convert::SExt | Convert::ZExt, _) if vector.width() == 64 => {
                return Some(compute_lane(vector, lane));
            }
            _ => break,
        };
    }
    (source.0 != vector).then(|| emitter.append(emitter.draft(Op::Extract(source.1), ty.lane(), &[source.0])))
}

/// The value of an `Insert` or `MaskBits` of constants.
pub fn fold(draft: Term<'_>) -> Option<Term<'_>> {
    let (emitter, vector) = (draft.emitter, draft.arg(0));
    let mut lanes: Vec<u64> = (0..vector.ty().lanes).map(|lane| vector.const_lane(lane)).collect::<Option<_>>()?;
    if let Op::Insert(lane) = draft.op() {
        lanes[usize::from(lane)] = draft.arg(1).as_const()?;
        return Some(emitter.lane_constant(draft.ty(), &lanes));
    }
    Some(emitter.constant(draft.ty(), lanes.iter().rfold(0, |bits, bit| bits << 1 | bit)))
}

pub fn one_by_one(draft: Term<'_>) -> Term<'_> {
    assert!(draft.ty().is_vector(), "`{}` is neither legal nor has it an expansion", draft.op());
    draft.emitter.assemble(draft.ty(), |lane| compute_lane(draft, lane))
}

/// One lane of an instruction's result, from lanes of its operands.
fn compute_lane(inst: Term<'_>, lane: u16) -> Term<'_> {
    let (emitter, ty, args) = (inst.emitter, inst.ty(), inst.args());
    match inst.op() {
        Op::Widen(op, Half::Low) | Op::Narrow(op) => lane_of(&args, lane).convert(op, ty.scalar),
        Op::Widen(op, Half::High) => args[0].lane(ty.lanes + lane).convert(op, ty.scalar),
        Op::Shuffle(pattern) => {
            let from = emitter.func()[pattern][usize::from(lane)];
            lane_of(&args, from as u16)
        }
        Op::Permute => match args[1].const_lane(lane) {
            Some(from) => args[0].lane(from as u16 % ty.lanes),
            None => permute(&(0..ty.lanes).map(|from| args[0].lane(from)).collect::<Terms>(), args[1].lane(lane)),
        },
        op => emitter.inst(op, ty.lane(), &args.iter().map(|arg| arg.lane(lane)).collect::<Terms>()),
    }
}

/// Arranges each source on its own, and blends the two.
pub fn shuffle<'e>(x: Term<'e>, y: Term<'e>, pattern: &[u64]) -> Term<'e> {
    let (emitter, ty, lanes) = (x.emitter, x.ty(), pattern.len() as u64);
    if x == y {
        let indices: Vec<u64> = pattern.iter().map(|from| from % lanes).collect();
        return permute(&[x], emitter.lane_constant(ty.as_int(), &indices));
    }
    let arranged = |source: Term<'e>, side: u64| {
        let own = (0..).zip(pattern).map(|(lane, from)| if from / lanes == side { from % lanes } else { lane });
        shuffle::shuffle(source, source, &own.collect::<Vec<_>>())
    };
    let from_y: Vec<u64> = pattern.iter().map(|from| from / lanes).collect();
    emitter.lane_constant(ty.mask(), &from_y).select(arranged(y, 1), arranged(x, 0))
}
