//! Builds plain loops whose bounds differ from one work-item to the next, by little or by much.

use super::idiom::{Idiom, idiom};
use super::kernel::LARGEST_BUFFER;
use super::*;
use crate::number::Scalar::*;

impl Builder {
    /// A few loops over a work-item's chunk, each of which goes on from where the last has left off, as those of a merge do.
    pub(super) fn resumed_loops(&mut self) -> Option<Idiom> {
        let pitch = self.pick(&[3, 9, 20]).min(LARGEST_BUFFER / self.work_items());
        let streams = self.streams(self.work_items() * Some(pitch).filter(|&pitch| pitch > 1)?, 1, 20);
        idiom(move |builder, _| {
            let scalar = builder.pick(&[Int, UInt, ULong]);
            let start = builder.global_id().cast(scalar).by(Op::Mul, pitch as u64);
            let [at, limit] = [(); 2].map(|()| builder.declare(scalar.into(), vec![0]));
            let hash = builder.declare(UInt.into(), vec![0]);
            let mut block = vec![Statement::assign(at.clone(), start.clone())];
            for _ in 0..2 + builder.below(2) {
                let length = builder.trip_count(pitch, false).cast(scalar);
                block.push(Statement::assign(limit.clone(), start.clone().op(Op::Add, length)));
                let mut body = builder.with_inputs(&streams, &at, |builder| {
                    let next = hash.clone().by(Op::Mul, 31).op(Op::Add, builder.value(UInt.into(), 0));
                    [vec![Statement::assign(hash.clone(), next)], builder.store_output(&streams, &at)].concat()
                });
                body.push(Statement::assign(at.clone(), at.clone().by(Op::Add, 1)));
                block.push(
                    Statement::new(StatementKind::While, [at.clone().op(Op::Lt, limit.clone())]).around(vec![body]),
                );
            }
            [block, builder.traced(hash)].concat()
        })
    }

    /// A sum over the offsets from `-radius` to `radius` that stay within the range.
    pub(super) fn offsets_within(&mut self) -> Option<Idiom> {
        let (count, most) = (self.work_items(), self.pick(&[1, 2, 5]));
        let streams = self.streams(Some(count).filter(|&count| count <= LARGEST_BUFFER)?, 1, 0);
        let later = self.below(most + 1);
        let radius = self.constant_or_parameter(Int, most, later);
        idiom(move |builder, _| {
            let (id, zero) = (builder.global_id().cast(Int), Expr::number(Int, 0));
            let [back, to_start] = [&radius, &id].map(|value| zero.clone().op(Op::Sub, value.clone()));
            let first = match builder.chance(50) {
                true => back.op(Op::Max, to_start),
                false => id.clone().op(Op::Sub, radius.clone()).by(Op::Lt, 0).choose(to_start, back),
            };
            let last = radius.op(Op::Min, Expr::number(Int, count as u64 - 1).op(Op::Sub, id.clone()));
            let (offset, sum) = (builder.declare(Int.into(), vec![0]), builder.declare(UInt.into(), vec![0]));
            let body = builder.with_inputs(&streams, &id.op(Op::Add, offset.clone()), |builder| {
                let next = sum.clone().by(Op::Mul, 3).op(Op::Add, builder.value(UInt.into(), 0));
                vec![Statement::assign(sum.clone(), next)]
            });
            let operands = [first, offset.clone().op(Op::Le, last), offset.clone().by(Op::Add, 1)];
            [vec![Statement::new(StatementKind::For, operands).to(offset).around(vec![body])], builder.traced(sum)]
                .concat()
        })
    }
}
