//! Builds nests of two loops that read and write one array, at strides that bring iterations close to each other.

use super::idiom::{Idiom, idiom};
use super::kernel::LARGEST_BUFFER;
use super::stream::advanced;
use super::*;
use crate::number::Scalar::*;

/// The index `outer * strides[0] + inner * strides[1] + offset`.
#[derive(Clone, Copy)]
struct Path {
    strides: [i128; 2],
    offset: i128,
}

impl Path {
    /// The least and the greatest index, for counters below `counts`.
    fn ends(self, counts: [usize; 2]) -> [i128; 2] {
        let reaches = [0, 1].map(|level| self.strides[level] * (counts[level] as i128 - 1));
        [self.offset + reaches[0].min(0) + reaches[1].min(0), self.offset + reaches[0].max(0) + reaches[1].max(0)]
    }

    fn index(self, start: Expr, counters: &[Expr; 2]) -> Expr {
        let [outer, inner] = [0, 1].map(|level| counters[level].clone().by(Op::Mul, self.strides[level]));
        start.op(Op::Add, outer).op(Op::Add, inner).by(Op::Add, self.offset)
    }
}

impl Builder {
    /// `for (i...) for (j...) a[i * p + j * q] = f(a[i * r + j * s + t])`, in each work-item's own part of `a`.
    pub(super) fn nest(&mut self) -> Option<Idiom> {
        let counts = [self.pick(&[5, 9, 16, 20, 35]), self.pick(&[1, 2, 7, 9, 17, 20])];
        let written = self.written_path(counts);
        let read = self.path_near(written, counts);
        let ([written_low, written_high], [read_low, read_high]) = (written.ends(counts), read.ends(counts));
        let low = written_low.min(read_low);
        let pitch = (written_high.max(read_high) - low + 1) as usize;
        let (length, scalar) = (Some(pitch * self.work_items()).filter(|&all| all <= LARGEST_BUFFER)?, self.scalar());
        let (buffer, padding) = self.tight_buffer(scalar, length);
        let array = advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding);
        let limits = counts.map(|count| {
            let later = self.below(count + 1);
            self.constant_or_parameter(Int, count, later)
        });
        idiom(move |builder, _| {
            let counters = [(); 2].map(|()| builder.declare(Int.into(), vec![0]));
            let start = builder.global_id().cast(Int).by(Op::Mul, pitch as u64).by(Op::Sub, low);
            let [source, target] =
                [read, written].map(|path| array.clone().element(path.index(start.clone(), &counters)));
            let loaded = builder.declare(scalar.into(), Vec::new());
            builder.scope.favorites = vec![loaded.clone(), counters[0].clone()];
            let stored = builder.value(scalar.into(), 2);
            builder.scope.favorites.clear();
            let body = vec![Statement::assign(loaded, source), Statement::assign(target, stored)];
            let is_triangle = counts[0] <= counts[1] && builder.chance(40);
            let [outer_limit, inner_limit] = limits;
            let inner_limit = if is_triangle { counters[0].clone() } else { inner_limit };
            let up_to = |limit: Expr| [Expr::number(Int, 0), limit, Expr::number(Int, 1)];
            let [outer, inner] = counters;
            vec![Statement::count(outer, up_to(outer_limit), vec![Statement::count(inner, up_to(inner_limit), body)])]
        })
    }

    /// Along rows or down columns, which may lie one element too close.
    fn written_path(&mut self, counts: [usize; 2]) -> Path {
        let across = self.below(2);
        let usual_lanes = self.pick(&[4, 8, 16]);
        let width = self.pick(&[counts[1 - across], counts[1 - across], usual_lanes]) as i128;
        let mut strides = [1; 2];
        strides[across] = width + self.pick(&[0, 0, 0, 1, -1]);
        Path { strides: strides.map(|stride| if self.chance(20) { -stride } else { stride }), offset: 0 }
    }

    /// In step with `written`, or at another speed and such that the two just do or do not meet in the inner loop.
    fn path_near(&mut self, written: Path, counts: [usize; 2]) -> Path {
        let [outer, inner] = written.strides;
        if self.chance(60) {
            return Path { offset: self.pick(&[0, 0, 0, 1, -1, outer, -outer, inner, -inner, 8 * outer]), ..written };
        }
        let path = Path { strides: [outer, self.pick(&[0, -inner, 2 * inner])], offset: 0 };
        let ([low, high], [own_low, own_high]) = (written.ends([1, counts[1]]), path.ends([1, counts[1]]));
        let gap = self.pick(&[1, 1, 0, -2, -5]);
        Path { offset: if self.chance(50) { high + gap - own_low } else { low - gap - own_high }, ..path }
    }
}
