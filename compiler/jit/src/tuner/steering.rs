//! Lets a test say what the tuner does, in place of the clock.
//!
//! A script has one step for each launch. Under `champion,scalar:lose,specialized+larger`:
//!
//! 1. The first launch runs the kernel's first code.
//! 2. The second runs the scalar challenger, which is then dropped.
//! 3. The third runs a challenger with two changes, which becomes the champion and runs all later launches.
//!
//! A launch compiles its own challenger, and fails if that does. No time is measured, so every run is the same.

use super::duel::Verdict;
use super::recipe::{Change, Recipe};
use crate::Error;
use std::sync::{Arc, LazyLock};
use weft_vectorize::{Preference, Style};

/// What `WEFT_TILES=arbitrary` does where `WEFT_TUNER` says nothing.
const EVERYTHING: &str = "champion,unrolled+prefetching+streaming+masked";

/// The default leaves the tuner to the clock, and tiles to the cost model.
#[derive(Clone, Debug, Default)]
pub struct Steering {
    pub(crate) script: Option<Arc<[Step]>>,
    arbitrary_tiles: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// With none, the champion runs.
    pub changes: Vec<Change>,
    pub verdict: Verdict,
}

impl Steering {
    /// What `WEFT_TUNER` and `WEFT_TILES` ask for.
    pub fn selected() -> Result<Self, Error> {
        static SELECTED: LazyLock<Result<Steering, Error>> = LazyLock::new(|| {
            let script = std::env::var_os("WEFT_TUNER").unwrap_or_default();
            let arbitrary_tiles = std::env::var_os("WEFT_TILES").is_some_and(|tiles| tiles == "arbitrary");
            Steering::new(&script.to_string_lossy(), arbitrary_tiles)
        });
        SELECTED.clone()
    }

    /// `script` is a value of `WEFT_TUNER`.
    pub fn new(script: &str, arbitrary_tiles: bool) -> Result<Self, Error> {
        let script = match script {
            "" if arbitrary_tiles => return Self::new(EVERYTHING, true),
            "" => None,
            "off" => Some([].into()),
            steps => Some(steps.split(',').map(Step::parse).collect::<Result<_, _>>()?),
        };
        Ok(Self { script, arbitrary_tiles })
    }

    pub(crate) fn first_recipe(&self) -> Recipe {
        let arbitrary = Style { preference: Preference::Arbitrary, allows_large_tiles: true, ..Style::default() };
        Recipe { style: if self.arbitrary_tiles { arbitrary } else { Style::default() }, ..Recipe::default() }
    }
}

impl Step {
    fn parse(text: &str) -> Result<Self, Error> {
        let unknown = |word: &str, known: &str| Error::Build(format!("WEFT_TUNER has {word:?}, not one of {known}"));
        let (names, verdict) = match text.split_once(':').unwrap_or((text, "win")) {
            (names, "win") => (names, Verdict::Win),
            (names, "lose") => (names, Verdict::Lose),
            (_, verdict) => return Err(unknown(verdict, "win, lose")),
        };
        let all = || Change::TIMED.into_iter().chain([Change::Plain]);
        let change = |name: &str| {
            let known = || all().fold("champion".to_owned(), |list, change| list + ", " + &change.name());
            all().find(|change| change.name() == name).ok_or_else(|| unknown(name, &known()))
        };
        let changes = names.split('+').filter(|&name| name != "champion").map(change).collect::<Result<_, _>>()?;
        Ok(Self { changes, verdict })
    }

    pub fn specializes(&self) -> bool {
        self.changes.iter().any(|change| change.specializes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_steps_of_changes_with_a_verdict() {
        let script = Steering::new("champion,scalar:lose,specialized+larger", false).unwrap().script.unwrap();
        let steps: Vec<_> = script.iter().map(|step| (&step.changes[..], step.verdict == Verdict::Win)).collect();
        let both = [Change::Specialized, Change::Larger];
        assert_eq!(steps, [(&[][..], true), (&[Change::Scalar], false), (&both, true)]);
        assert!(Steering::new("off", true).unwrap().script.unwrap().is_empty());
        assert!(Steering::new("", false).unwrap().script.is_none());
    }

    #[test]
    fn an_unknown_word_is_named() {
        for (script, word) in [("scalar,vectr", "\"vectr\""), ("scalar:draw", "\"draw\""), ("scalar,", "\"\"")] {
            assert!(Steering::new(script, false).unwrap_err().to_string().contains(word));
        }
    }
}
