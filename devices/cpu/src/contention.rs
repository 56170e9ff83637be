//! Keeps a kernel on one thread while that is faster than sharing it out.
//!
//! An atomic takes a few nanoseconds while its cache line stays with one core, and ten times that when cores take turns.
//! So a kernel that does little but add into a small histogram is slower on many threads than on one. Only a measurement can
//! tell, and the measurement must not cost a whole launch on one thread:
//!
//! 1. A launch that is shared out sets the *pace*, its time for each work-item.
//! 2. Now and then the next launch starts alone, and looks at the clock after each small piece. As soon as it is behind the
//!    pace, the rest is shared out.
//! 3. If it has kept ahead to the end, later launches start alone too. Every so often one is shared, to set the pace anew.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// A piece is this fraction of one thread's share, which is about what a trial that fails adds to its launch.
const PIECES: u64 = 8;
/// While one thread is faster, the pace is set again after this many launches.
const PACE_PERIOD: u64 = 32;

#[derive(Default)]
pub struct Contention {
    launches: AtomicU64,
    /// Seconds for each work-item, as the bits of an `f64`.
    pace: AtomicU64,
    is_faster_alone: AtomicBool,
}

impl Contention {
    /// Runs the first of a launch's tasks on this thread, for as long as that is the faster way, and returns how many.
    /// `run` takes the next piece, and gives the time since the launch began.
    pub fn start_alone<E>(&self, size: Size, mut run: impl FnMut(Range<u64>) -> Result<Duration, E>) -> Result<u64, E> {
        let earlier = self.launches.fetch_add(1, Relaxed);
        let is_due = match self.is_faster_alone.load(Relaxed) {
            true => !(earlier + 1).is_multiple_of(PACE_PERIOD),
            // The first launch is cold, and sets no fair pace.
            false => earlier > 1 && earlier.is_power_of_two(),
        };
        let piece = size.tasks / (PIECES * size.threads);
        if !is_due || piece == 0 || size.threads == 1 {
            return Ok(0);
        }
        let per_task = f64::from_bits(self.pace.load(Relaxed)) * size.items as f64 / size.tasks as f64;
        let (mut done, mut is_ahead) = (0, true);
        while is_ahead && done < size.tasks {
            let end = size.tasks.min(done + piece);
            is_ahead = run(done..end)?.as_secs_f64() < per_task * end as f64;
            done = end;
        }
        self.is_faster_alone.store(is_ahead, Relaxed);
        Ok(done)
    }

    /// Notes the time of a launch that was shared out from its start.
    pub fn set_pace(&self, size: Size, wall: Duration) {
        self.pace.store((wall.as_secs_f64() / size.items as f64).to_bits(), Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct Size {
    pub items: u64,
    pub tasks: u64,
    pub threads: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { items: 6400, tasks: 640, threads: 4 };

    /// The tasks that each launch runs alone, if a task takes so many microseconds alone and shared out.
    fn launch(contention: &Contention, count: usize, alone: u64, shared: u64) -> Vec<u64> {
        let each = |_| {
            let run = |tasks: Range<u64>| Ok::<_, ()>(Duration::from_micros(alone * tasks.end));
            let done = contention.start_alone(SIZE, run).unwrap();
            if done == 0 {
                contention.set_pace(SIZE, Duration::from_micros(shared * SIZE.tasks));
            }
            done
        };
        (0..count).map(each).collect()
    }

    #[test]
    fn a_kernel_that_scales_tries_one_piece_ever_more_seldom() {
        assert_eq!(launch(&Contention::default(), 10, 4, 1), [0, 0, 20, 0, 20, 0, 0, 0, 20, 0]);
    }

    #[test]
    fn a_contended_kernel_stays_alone_until_that_no_longer_pays() {
        let contention = Contention::default();
        let alone = launch(&contention, 40, 1, 3);
        let shared: Vec<usize> = (0..40).filter(|&number| alone[number] != SIZE.tasks).collect();
        assert_eq!(shared, [0, 1, 31]);
        assert_eq!(launch(&contention, 3, 40, 10), [20, 0, 0]);
    }
}
