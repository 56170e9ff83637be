//! Finds better code for a hot kernel, by trying it.
//!
//! All variants of a kernel give the same bits, so each real launch can serve as a measurement. Once the champion
//! has run for some multiple of its compile time, one challenger is compiled, and the two take turns. The list of
//! challengers is short, so the tuning ends.

use crate::NdRange;
use crate::argument::{Assumptions, Inputs};
use crate::compile::Variant;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use weft_vectorize::Style;

/// How many compile times of running earn the next challenger.
const PATIENCE: u32 = 6;
/// Whether each launch of a duel is the challenger's. The order evens out work that alternates or drifts.
const TURNS: [bool; 6] = [false, true, true, false, false, true];
/// The challenger must take at most this share of the champion's time, in each pair of turns.
const MARGIN: f32 = 0.97;

/// What each challenger changes: the champion's style, or else its assumptions.
const CHALLENGES: [Option<Style>; 5] =
    [Some(Style::Scalar), Some(Style::Vector), None, Some(Style::Large), Some(Style::Small)];

/// `WEFT_TILES=arbitrary` is for tests: tiles are picked at random, and every challenger runs at once.
static ARBITRARY: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("WEFT_TILES").is_some_and(|tiles| tiles == "arbitrary"));

#[derive(Clone)]
pub(crate) struct Contender {
    pub variant: Arc<Variant>,
    pub style: Style,
    pub assumptions: Assumptions,
}

struct Duel {
    challenger: Contender,
    /// Only launches over one range are compared.
    range: NdRange,
    times: Vec<Duration>,
}

pub(crate) struct Tuner {
    champion: Contender,
    /// The best code that assumes nothing.
    fallback: Arc<Variant>,
    /// What has held for every launch so far.
    observed: Assumptions,
    credit: Duration,
    challenges: std::slice::Iter<'static, Option<Style>>,
    duel: Option<Duel>,
}

impl Tuner {
    pub fn first_style() -> Style {
        if *ARBITRARY { Style::Arbitrary } else { Style::Cheapest }
    }

    pub fn new(variant: Arc<Variant>, observed: Assumptions) -> Self {
        Self {
            champion: Contender {
                variant: variant.clone(),
                style: Self::first_style(),
                assumptions: Assumptions::default(),
            },
            fallback: variant,
            observed,
            credit: Duration::ZERO,
            challenges: if *ARBITRARY { [None].iter() } else { CHALLENGES.iter() },
            duel: None,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.duel.is_none() && self.challenges.len() == 0
    }

    /// The code for a launch. `compile` makes a challenger, unless it would be the same as the champion.
    pub fn choose(
        &mut self,
        range: &NdRange,
        inputs: &Inputs<'_>,
        compile: impl Fn(&Contender, Style, &Assumptions) -> Option<Variant>,
    ) -> Arc<Variant> {
        if !self.champion.assumptions.hold(inputs) {
            return self.fallback.clone();
        }
        if self.is_settled() {
            return self.champion.variant.clone();
        }
        self.observed.narrow(inputs);
        self.duel.take_if(|duel| !duel.challenger.assumptions.hold(inputs));
        let price = if *ARBITRARY { Duration::ZERO } else { PATIENCE * self.champion.variant.compile_time };
        while self.duel.is_none()
            && self.credit > price
            && let Some(&challenge) = self.challenges.next()
        {
            let style = challenge.unwrap_or(self.champion.style);
            let assumptions = if challenge.is_some() { &self.champion.assumptions } else { &self.observed };
            if let Some(variant) = compile(&self.champion, style, assumptions) {
                let challenger = Contender { variant: Arc::new(variant), style, assumptions: assumptions.clone() };
                self.duel = Some(Duel { challenger, range: *range, times: Vec::new() });
                self.credit = Duration::ZERO;
            }
        }
        match &self.duel {
            Some(duel) if duel.range == *range && (*ARBITRARY || TURNS[duel.times.len()]) => {
                duel.challenger.variant.clone()
            }
            _ => self.champion.variant.clone(),
        }
    }

    pub fn record(&mut self, variant: &Arc<Variant>, range: &NdRange, elapsed: Duration) {
        self.credit += elapsed;
        let Some(duel) = self.duel.as_mut().filter(|duel| duel.range == *range) else { return };
        let whose_turn = if TURNS[duel.times.len()] { &duel.challenger } else { &self.champion };
        if !Arc::ptr_eq(variant, &whose_turn.variant) {
            return;
        }
        duel.times.push(elapsed);
        if let Some(wins) = verdict(&duel.times)
            && let Some(Duel { challenger, .. }) = self.duel.take()
            && wins
        {
            if challenger.assumptions.is_empty() {
                self.fallback = challenger.variant.clone();
            }
            self.champion = challenger;
        }
    }
}

/// Whether the challenger has won or lost, if the times so far settle it.
fn verdict(times: &[Duration]) -> Option<bool> {
    let share = |(pair, turns): (&[Duration], &[bool])| {
        pair[usize::from(turns[1])].div_duration_f32(pair[usize::from(turns[0])])
    };
    let mut shares: Vec<f32> = times.chunks_exact(2).zip(TURNS.chunks_exact(2)).map(share).collect();
    shares.sort_by(f32::total_cmp);
    match shares[..] {
        [share] if share > 1.5 => Some(false),
        [best, _] if best > MARGIN => Some(false),
        [_, worst] if worst < 0.7 => Some(true),
        [_, _, worst] => Some(worst < MARGIN),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict_on(micros: &[u64]) -> Option<bool> {
        verdict(&micros.iter().map(|&time| Duration::from_micros(time)).collect::<Vec<_>>())
    }

    #[test]
    fn a_duel_ends_as_soon_as_it_is_clear() {
        assert_eq!(verdict_on(&[100]), None);
        assert_eq!(verdict_on(&[100, 200]), Some(false));
        assert_eq!(verdict_on(&[100, 50, 50, 100]), Some(true));
        assert_eq!(verdict_on(&[100, 90, 90, 100]), None);
        assert_eq!(verdict_on(&[100, 90, 90, 100, 100, 90]), Some(true));
    }

    #[test]
    fn work_that_alternates_or_shrinks_wins_nothing() {
        assert_eq!(verdict_on(&[100, 10, 100, 10]), None);
        assert_eq!(verdict_on(&[100, 10, 100, 10, 100, 10]), Some(false));
        assert_eq!(verdict_on(&[100, 50, 25, 12, 6, 3]), Some(false));
    }
}
