//! Rules for operations across lanes.

use super::Simplifier;
use weft_ir::analysis::{before_shuffle, unanimous};
use weft_ir::*;

/// How many shuffles a lane is followed through.
const MAX_SHUFFLES: usize = 3;

impl Simplifier<'_> {
    pub(super) fn lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Extract(lane), &[vector]) => self.lane(ty, vector, lane),
            (Op::Shuffle(pattern), &[x, y]) => self.shuffled(ty, pattern, [x, y]),
            (Op::Permute, &[table, indices]) if self.func[indices].op.is_constant() && self.ty(table).is_vector() => {
                let entries = u64::from(self.ty(table).lanes);
                let lanes = (0..ty.lanes.into()).map(|lane| Some(self.func.const_lane(indices, lane)? % entries));
                let lanes: Vec<u64> = lanes.collect::<Option<_>>().filter(|_| ty.is_vector())?;
                let pattern = self.func.add_pattern(&lanes);
                Some(self.emit(Op::Shuffle(pattern), ty, &[table, table]))
            }
            (Op::Any, &[mask]) => match self.func[mask].op {
                _ if !self.ty(mask).is_vector() => Some(mask),
                Op::Splat => Some(self.func[mask].args[0]),
                Op::Lanes(_) => Some(self.constant(ty, 1)),
                _ => None,
            },
            (Op::MaskBits, &[mask]) => {
                let mut lanes = (0..self.ty(mask).lanes.into()).rev();
                let bits = lanes.try_fold(0, |bits, lane| Some(bits << 1 | self.func.const_lane(mask, lane)?))?;
                Some(self.constant(ty, bits))
            }
            _ => None,
        }
    }

    fn lane(&mut self, ty: Type, vector: Value, lane: u16) -> Option<Value> {
        let args = &self.func[vector].args;
        let (source, lane) = match self.func[vector].op {
            _ if self.ty(vector) == ty => return Some(vector),
            Op::Splat => return Some(args[0]),
            Op::Insert(at) if at == lane => return Some(args[1]),
            Op::Insert(_) => (args[0], lane),
            Op::Shuffle(_) => {
                let (source, lane) = before_shuffle(&self.func, (vector, lane.into()));
                (source, lane as u16)
            }
            _ => return None,
        };
        Some(self.emit(Op::Extract(lane), ty, &[source]))
    }

    fn shuffled(&mut self, ty: Type, pattern: Pattern, sources: [Value; 2]) -> Option<Value> {
        let width = usize::from(self.ty(sources[0]).lanes);
        let picks = self.func[pattern].iter().map(|&from| (sources[from as usize / width], from as usize % width));
        if let Some(bits) =
            picks.clone().map(|(from, lane)| self.func.const_lane(from, lane)).collect::<Option<Vec<_>>>()
        {
            let constant = self.func.lane_constant(ty, |lane| bits[lane as usize]);
            return Some(self.noted(constant));
        }
        // A record that is only copied is taken apart and put together again.
        for depth in 0..=MAX_SHUFFLES {
            let origins = picks.clone().map(|pick| (0..depth).fold(pick, |pick, _| before_shuffle(&self.func, pick)));
            let in_place = origins.enumerate().map(|(lane, (from, at))| (at == lane).then_some(from));
            if let Some(whole) = unanimous(in_place).flatten().filter(|&whole| self.ty(whole) == ty) {
                return Some(whole);
            }
        }
        let only = unanimous(picks.map(|(from, _)| from))?;
        (self.func[only].op == Op::Splat).then(|| self.emit(Op::Splat, ty, &[self.func[only].args[0]]))
    }
}
