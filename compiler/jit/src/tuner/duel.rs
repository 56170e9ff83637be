//! Decides from real launches whether a challenger is faster than the champion.
//!
//! The two take turns. Each pair of neighbouring launches, one by each, gives a *share*: the challenger's time in
//! percent of the champion's. The challenger wins only if it is ahead in three pairs of four, so one launch that another
//! process disturbs decides nothing, and a kernel whose work shrinks or alternates promotes nothing. The arithmetic is on integers, since it runs in the host's
//! floating-point mode.

use crate::NdRange;
use std::time::Duration;

/// Whether each launch is the challenger's.
const TURNS: [bool; 8] = [false, true, true, false, false, true, true, false];
/// The challenger wins with three shares below this.
const AHEAD: u128 = 97;
/// It wins early with two below this.
const FAR_AHEAD: u128 = 70;
/// It loses at once with a first share above this.
const FAR_BEHIND: u128 = 150;
/// Or above this, if launches are [`LONG`]. Those are timed more surely, and each keeps the next challenger waiting.
const BEHIND: u128 = 99;
const LONG: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Win,
    Lose,
}

pub(crate) struct Duel {
    /// Only launches over one range are compared.
    range: NdRange,
    times: Vec<Duration>,
}

impl Duel {
    pub fn new(range: NdRange) -> Self {
        Self { range, times: Vec::new() }
    }

    pub fn is_challengers_turn(&self, range: &NdRange) -> bool {
        self.range == *range && TURNS[self.times.len()]
    }

    /// A launch out of turn does not count. The duel is over once there is a verdict.
    pub fn record(&mut self, by_challenger: bool, range: &NdRange, time: Duration) -> Option<Verdict> {
        if self.range != *range || TURNS[self.times.len()] != by_challenger {
            return None;
        }
        self.times.push(time);
        verdict(&self.times)
    }
}

fn verdict(times: &[Duration]) -> Option<Verdict> {
    let share = |(pair, turns): (&[Duration], &[bool])| {
        let (challenger, champion) = if turns[0] { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
        100 * challenger.as_nanos() / champion.as_nanos().max(1)
    };
    let mut shares: Vec<u128> = times.chunks_exact(2).zip(TURNS.chunks_exact(2)).map(share).collect();
    shares.sort_unstable();
    match shares[..] {
        [share] if share > if times[0] >= LONG { BEHIND } else { FAR_BEHIND } => Some(Verdict::Lose),
        [_, worst] if worst < FAR_AHEAD => Some(Verdict::Win),
        [_, _, third, ..] if third < AHEAD => Some(Verdict::Win),
        [.., second_worst, _] if second_worst >= AHEAD => Some(Verdict::Lose),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn verdict_on(micros: &[u64]) -> Option<Verdict> {
        verdict(&micros.iter().map(|&time| Duration::from_micros(time)).collect::<Vec<_>>())
    }

    #[test]
    fn a_duel_ends_as_soon_as_it_is_clear() {
        assert_eq!(verdict_on(&[100]), None);
        assert_eq!(verdict_on(&[100, 200]), Some(Lose));
        assert_eq!(verdict_on(&[100, 50, 50, 100]), Some(Win));
        assert_eq!(verdict_on(&[100, 90, 90, 100]), None);
        assert_eq!(verdict_on(&[100, 90, 90, 100, 100, 90]), Some(Win));
        assert_eq!(verdict_on(&[100, 100]), None);
        assert_eq!(verdict_on(&[5000, 5000]), Some(Lose));
    }

    #[test]
    fn one_disturbed_launch_is_forgiven() {
        assert_eq!(verdict_on(&[100, 90, 140, 100, 100, 90]), None);
        assert_eq!(verdict_on(&[100, 90, 140, 100, 100, 90, 90, 100]), Some(Win));
    }

    #[test]
    fn work_that_alternates_or_shrinks_wins_nothing() {
        assert_eq!(verdict_on(&[100, 10, 100, 10]), None);
        assert_eq!(verdict_on(&[100, 10, 100, 10, 100, 10, 100, 10]), Some(Lose));
        assert_eq!(verdict_on(&[400, 200, 100, 50, 25, 12, 6, 3]), Some(Lose));
    }
}
