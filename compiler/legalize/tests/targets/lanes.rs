//! Operations that move lanes.

use crate::operations::for_types;
use crate::program::NUMBERS;
use crate::subject::Subject;
use weft_ir::*;

pub fn shuffles(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        let lanes = u64::from(ty.lanes);
        let shuffle = |program: &mut crate::program::Program, [x, y]: [Value; 2], pattern: Vec<u64>| {
            let result = program.b.shuffle(x, y, &pattern);
            program.output(result);
        };
        for kind in 0..24 {
            let pair = [program.input(ty), program.operand(ty, if kind < 4 { kind } else { 0 })];
            let (length, range) = (program.pick(&[1, lanes, lanes, 2 * lanes]), program.pick(&[lanes, 2 * lanes]));
            let pattern = (0..length).map(|_| program.rng.u64(..range)).collect();
            shuffle(program, pair, pattern);
        }
        let pair = [(); 2].map(|()| program.input(ty));
        for step in (0..=lanes.ilog2()).map(|power| 1 << power) {
            shuffle(program, pair, (0..lanes).map(|lane| lane ^ step).collect());
            shuffle(program, pair, (0..lanes).map(|lane| lane + step).collect());
            shuffle(program, pair, (0..lanes).map(|_| step).collect());
        }
        for stride in [2u64, 3, 4, 8].into_iter().chain((lanes <= 16).then_some(16)) {
            let pair = [(); 2].map(|()| program.input(ty.by((stride.next_power_of_two() * lanes / 2) as u16)));
            for part in 0..stride {
                shuffle(program, pair, (0..lanes).map(|lane| lane * stride + part).collect());
                let positions = part * lanes..(part + 1) * lanes;
                shuffle(program, pair, positions.map(|at| at % stride * lanes + at / stride).collect());
            }
        }
    });
}

pub fn lookups(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        for kind in 0..4 {
            for entries in [1, 2, ty.lanes, 2 * ty.lanes] {
                let args = [program.operand(ty.by(entries), kind / 2 * 3), program.operand(ty.as_int(), kind ^ 2)];
                program.test(Op::Permute, ty, &args);
            }
        }
        for lane in 0..ty.lanes {
            let (vector, item) = (program.operand(ty, usize::from(lane) / 8), program.operand(ty.lane(), lane.into()));
            program.test(Op::Extract(lane), ty.lane(), &[vector]);
            program.test(Op::Insert(lane), ty, &[vector, item]);
        }
    });
}
