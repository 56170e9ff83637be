//! Finds better code for a hot kernel, by trying it.
//!
//! All variants of a kernel give the same bits, so each real launch can serve as a measurement. Once the champion
//! has run for some multiple of its compile time, one challenger is compiled, and the two take turns. The list of
//! challengers is short, so the tuning ends.

use crate::argument::{Assumptions, Inputs};
use crate::compile::Variant;
use crate::recipe::{Change, Recipe};
use crate::steering::Step;
use crate::{Error, NdRange, Steering};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// How many compile times of running earn the first challenger. Each one that loses doubles that.
const PATIENCE: u32 = 3;
/// Whether each launch of a duel is the challenger's. The order evens out work that alternates or drifts.
const TURNS: [bool; 6] = [false, true, true, false, false, true];
/// The challenger must take at most this share of the champion's time, in each pair of turns.
const MARGIN: f32 = 0.97;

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
    challenges: VecDeque<Change>,
    duel: Option<Duel>,
    /// With the number of steps that have been taken.
    script: Option<(Arc<[Step]>, usize)>,
}

fn changes() -> impl Iterator<Item = Change> {
    Change::ALL.into_iter().map(|(change, _)| change)
}

impl Tuner {
    pub fn new(variant: Arc<Variant>, observed: Assumptions, steering: &Steering) -> Self {
        let champion = Contender { variant, recipe: steering.first_recipe() };
        Self {
            fallback: champion.clone(),
            champion,
            observed,
            credit: Duration::ZERO,
            patience: PATIENCE,
            challenges: changes().collect(),
            duel: None,
            script: steering.script.clone().map(|steps| (steps, 0)),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.script.is_some() || (self.duel.is_none() && self.challenges.is_empty())
    }

    /// The code for a launch. `compile` makes a challenger, unless it would be the same as the champion.
    pub fn choose(
        &mut self,
        range: &NdRange,
        inputs: &Inputs<'_>,
        compile: impl Fn(&Contender, &Recipe) -> Result<Option<Variant>, Error>,
    ) -> Result<Arc<Variant>, Error> {
        let falls_back = !self.champion.recipe.assumptions.hold(inputs);
        if falls_back {
            // Less is assumed each time, so this ends too.
            self.challenges = changes().skip_while(|change| !change.specializes()).collect();
            (self.champion, self.duel) = (self.fallback.clone(), None);
        }
        if let Some((steps, taken)) = &mut self.script {
            self.observed.narrow(inputs);
            if falls_back {
                *taken = steps.iter().position(Step::specializes).unwrap_or(*taken);
            } else if let Some(step) = steps.get(*taken).cloned() {
                *taken += 1;
                return self.take(&step, compile);
            }
        }
        if self.is_settled() {
            return Ok(self.champion.variant.clone());
        }
        self.observed.narrow(inputs);
        self.duel.take_if(|duel| !duel.challenger.recipe.assumptions.hold(inputs));
        while self.duel.is_none()
            && self.credit > self.champion.variant.compile_time.saturating_mul(self.patience)
            && let Some(change) = self.challenges.pop_front()
        {
            let recipe = self.champion.recipe.clone().with(change, &self.observed);
            if self.may_gain(change, range)
                && let Ok(Some(variant)) = compile(&self.champion, &recipe)
            {
                let challenger = Contender { variant: Arc::new(variant), recipe };
                self.duel = Some(Duel { challenger, range: *range, times: Vec::new() });
                self.credit = Duration::ZERO;
            }
        }
        Ok(match &self.duel {
            Some(duel) if duel.range == *range && TURNS[duel.times.len()] => duel.challenger.variant.clone(),
            _ => self.champion.variant.clone(),
        })
    }

    fn take(
        &mut self,
        step: &Step,
        compile: impl Fn(&Contender, &Recipe) -> Result<Option<Variant>, Error>,
    ) -> Result<Arc<Variant>, Error> {
        if step.changes.is_empty() {
            return Ok(self.champion.variant.clone());
        }
        let with = |recipe: Recipe, &change| recipe.with(change, &self.observed);
        let recipe = step.changes.iter().fold(self.champion.recipe.clone(), with);
        let Some(variant) = compile(&self.champion, &recipe)?.map(Arc::new) else {
            return Ok(self.champion.variant.clone());
        };
        if step.wins {
            self.promote(Contender { variant: variant.clone(), recipe });
        }
        Ok(variant)
    }

    fn promote(&mut self, challenger: Contender) {
        if challenger.recipe.assumptions.is_empty() {
            self.fallback = challenger.clone();
        }
        self.champion = challenger;
    }

    fn may_gain(&self, change: Change, range: &NdRange) -> bool {
        match change {
            // Where the caches could have kept the output, a duel would not see what its next reader loses.
            Change::Streaming => range.is_vast(),
            Change::Narrow => self.champion.variant.runs_groups && !range.local[0].is_multiple_of(16),
            Change::Larger | Change::Smaller => self.champion.recipe.style.doublings == 0,
            _ => true,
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
        let Some(wins) = verdict(&duel.times) else { return };
        match self.duel.take() {
            Some(Duel { challenger, .. }) if wins => self.promote(challenger),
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
