//! Finds better code for a hot kernel, by trying it.
//!
//! All variants of a kernel give the same bits, so each real launch can serve as a measurement. Once the champion
//! has run for some multiple of its compile time, one challenger is compiled, and the two take turns. The list of
//! challengers is short, so the tuning ends.

use crate::NdRange;
use crate::argument::{Assumptions, Inputs};
use crate::compile::Variant;

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use weft_vectorize::{Lean, Style};

/// How many compile times of running earn the first challenger. Each one that loses doubles that.
const PATIENCE: u32 = 3;
/// Whether each launch of a duel is the challenger's. The order evens out work that alternates or drifts.
const TURNS: [bool; 6] = [false, true, true, false, false, true];
/// The challenger must take at most this share of the champion's time, in each pair of turns.
const MARGIN: f32 = 0.97;

/// What a challenger changes in the champion's recipe. The likeliest gains come first, except that those which need
/// assumptions come after those that every launch shares in.
#[derive(Clone, Copy)]
enum Challenge {
    Stream,
    Lean(Lean),
    Narrow,
    Prefetch,
    Assume,
    Unroll,
    Resize(i8),
    Everything,
}

const GENERAL: [Challenge; 5] = [
    Challenge::Stream,
    Challenge::Lean(Lean::Scalar),
    Challenge::Lean(Lean::Vector),
    Challenge::Narrow,
    Challenge::Prefetch,
];
const SPECIAL: [Challenge; 4] = [Challenge::Assume, Challenge::Unroll, Challenge::Resize(1), Challenge::Resize(-1)];

/// `WEFT_TILES=arbitrary` is for tests: tiles are picked at random, and every challenger runs at once.
static ARBITRARY: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("WEFT_TILES").is_some_and(|tiles| tiles == "arbitrary"));

/// How a variant is made.
#[derive(Clone, Default)]
pub(crate) struct Recipe {
    pub assumptions: Assumptions,
    /// Larger loops are unrolled.
    pub unrolled: bool,
    /// For registers of half the width, which a narrow work-group fills.
    pub narrow: bool,
    pub style: Style,
}

impl Recipe {
    pub fn first() -> Self {
        let arbitrary = Style { lean: Lean::Arbitrary, lavish: true, ..Style::default() };
        Self { style: if *ARBITRARY { arbitrary } else { Style::default() }, ..Self::default() }
    }

    pub fn optimizes_like(&self, other: &Self) -> bool {
        self.assumptions == other.assumptions && self.unrolled == other.unrolled
    }

    /// Whether the two give the same code if they come to the same tiles.
    pub fn differs_only_in_tiles(&self, other: &Self) -> bool {
        let traffic = |style: Style| (style.prefetches, style.streams);
        self.optimizes_like(other) && self.narrow == other.narrow && traffic(self.style) == traffic(other.style)
    }
}

#[derive(Clone)]
pub(crate) struct Contender {
    pub variant: Arc<Variant>,
    pub recipe: Recipe,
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
    fallback: Contender,
    /// What has held for every launch so far.
    observed: Assumptions,
    credit: Duration,
    patience: u32,
    challenges: VecDeque<Challenge>,
    duel: Option<Duel>,
}

impl Tuner {
    pub fn new(variant: Arc<Variant>, observed: Assumptions) -> Self {
        let champion = Contender { variant, recipe: Recipe::first() };
        Self {
            fallback: champion.clone(),
            champion,
            observed,
            credit: Duration::ZERO,
            patience: if *ARBITRARY { 0 } else { PATIENCE },
            challenges: if *ARBITRARY {
                [Challenge::Everything].into()
            } else {
                GENERAL.into_iter().chain(SPECIAL).collect()
            },
            duel: None,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.duel.is_none() && self.challenges.is_empty()
    }

    /// The code for a launch. `compile` makes a challenger, unless it would be the same as the champion.
    pub fn choose(
        &mut self,
        range: &NdRange,
        inputs: &Inputs<'_>,
        compile: impl Fn(&Contender, &Recipe) -> Option<Variant>,
    ) -> Arc<Variant> {
        if !self.champion.recipe.assumptions.hold(inputs) {
            // Less is assumed each time, so this ends too.
            (self.champion, self.challenges, self.duel) = (self.fallback.clone(), SPECIAL.into(), None);
        }
        if self.is_settled() {
            return self.champion.variant.clone();
        }
        self.observed.narrow(inputs);
        self.duel.take_if(|duel| !duel.challenger.recipe.assumptions.hold(inputs));
        while self.duel.is_none()
            && self.credit > self.champion.variant.compile_time.saturating_mul(self.patience)
            && let Some(challenge) = self.challenges.pop_front()
        {
            if let Some(recipe) = self.recipe(challenge, range)
                && let Some(variant) = compile(&self.champion, &recipe)
            {
                let challenger = Contender { variant: Arc::new(variant), recipe };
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

    /// Gives nothing if the challenge is hopeless.
    fn recipe(&self, challenge: Challenge, range: &NdRange) -> Option<Recipe> {
        let Contender { variant, mut recipe } = self.champion.clone();
        recipe.style.lavish = true;
        match challenge {
            // Where the caches could have kept the output, a duel would not see what its next reader loses.
            Challenge::Stream if !range.is_vast() => return None,
            Challenge::Stream => recipe.style.streams = true,
            Challenge::Lean(lean) => recipe.style.lean = lean,
            Challenge::Narrow if !variant.runs_groups || range.local[0].is_multiple_of(16) => return None,
            Challenge::Narrow => recipe.narrow = true,
            Challenge::Prefetch => recipe.style.prefetches = true,
            Challenge::Assume => recipe.assumptions = self.observed.clone(),
            Challenge::Unroll => (recipe.assumptions, recipe.unrolled) = (self.observed.clone(), true),
            Challenge::Resize(_) if recipe.style.doublings != 0 => return None,
            Challenge::Resize(doublings) => recipe.style.doublings = doublings,
            Challenge::Everything => {
                (recipe.assumptions, recipe.unrolled) = (self.observed.clone(), true);
                (recipe.style.prefetches, recipe.style.streams) = (true, true);
            }
        }
        Some(recipe)
    }

    pub fn record(&mut self, variant: &Arc<Variant>, range: &NdRange, elapsed: Duration) {
        self.credit += elapsed;
        let Some(duel) = self.duel.as_mut().filter(|duel| duel.range == *range) else { return };
        let whose_turn = if TURNS[duel.times.len()] { &duel.challenger } else { &self.champion };
        if !Arc::ptr_eq(variant, &whose_turn.variant) {
            return;
        }
        duel.times.push(elapsed);
        let Some(wins) = verdict(&duel.times) else { return };
        match self.duel.take() {
            Some(Duel { challenger, .. }) if wins => {
                if challenger.recipe.assumptions.is_empty() {
                    self.fallback = challenger.clone();
                }
                self.champion = challenger;
            }
            _ => self.patience = self.patience.saturating_mul(2),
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
