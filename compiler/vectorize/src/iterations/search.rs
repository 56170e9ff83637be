//! Values that an iteration replaces if it has something better, or something at all.
//!
//! ```c
//! if (x < best) { best = x; at = i; }      // for the best
//! if (x == key) { at = i; found = true; }  // for the last
//! ```
//!
//! Here `x` is the *offer*, and `at` and `found` are *notes*. Each lane searches its own iterations, and remembers which
//! of them it took. In the end one lane wins: that with the best value, and on a tie the one that the scalar loop would
//! have kept.
//!
//! A search is found only once earlier passes have turned its `if` into selects, or into a minimum or maximum.

use super::dataflow::Dataflow;
use super::reduce;
use weft_ir::*;
use weft_opt::Duplicate;

pub struct Search {
    goal: Goal,
    /// The positions of the values that are replaced whenever an iteration is taken.
    notes: Vec<usize>,
}

enum Goal {
    /// With the position of the best value so far.
    Best(usize, Rule),
    /// The last iteration in which a test has this outcome.
    Last(Value, bool),
}

/// `note = test == outcome ? noted : note`
pub struct Note {
    test: Value,
    outcome: bool,
    noted: Value,
}

impl Note {
    fn is_on(&self, test: Value, depends_on_best: &[Value]) -> bool {
        (self.test, self.outcome) == (test, true) && !depends_on_best.contains(&self.noted)
    }
}

impl Search {
    /// Those of the header's parameters that it updates.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        let best = if let Goal::Best(position, _) = self.goal { Some(position) } else { None };
        self.notes.iter().copied().chain(best)
    }

    /// Whether a lane takes its iteration, which `copy` has run, and which has turned the `old` parameters into the `new`.
    pub fn is_taken(&self, b: &mut Builder<'_>, copy: &Duplicate, old: &[Value], new: &[Value]) -> Value {
        match self.goal {
            Goal::Last(test, true) => copy.value(test),
            Goal::Last(test, false) => b.not(copy.value(test)),
            Goal::Best(best, Rule { offer, last_wins_ties, .. }) => match equality(b.ty(new[best])) {
                (equal, _) if last_wins_ties => b.compare(equal, new[best], copy.value(offer)),
                (_, differ) => b.compare(differ, new[best], old[best]),
            },
        }
    }

    /// The lane whose `params` are those that the original would have ended with. `found_in` numbers the iteration that
    /// each lane took last.
    pub fn winning_lane(&self, b: &mut Builder<'_>, params: &[Value], found_in: Value) -> Value {
        let (is_tied, rank) = match self.goal {
            Goal::Last(..) => (b.bool(true), found_in),
            Goal::Best(position, Rule { better, last_wins_ties, .. }) => {
                let best = reduce(b, better, params[position]);
                let (equal, differ) = equality(b.ty(best));
                // The best is a NaN only if every lane's is.
                let (is_equal, is_nan) = (b.compare(equal, params[position], best), b.compare(differ, best, best));
                (b.binary(Binary::Or, is_equal, is_nan), if last_wins_ties { found_in } else { b.not(found_in) })
            }
        };
        let lowest = b.int(Type::I32, 0);
        let rank = b.select(is_tied, rank, lowest);
        let highest = reduce(b, Binary::UMax, rank);
        let is_highest = b.compare(Compare::Eq, rank, highest);
        let wins = b.binary(Binary::And, is_tied, is_highest);
        let winners = b.inst(Op::SubGroup(Collective::Ballot), Type::I64, &[wins]);
        let first = b.unary(Unary::Ctz, winners);
        b.convert(Convert::Wrap, Scalar::I32, first)
    }
}

fn equality(ty: Type) -> (Compare, Compare) {
    if ty.is_float() { (Compare::FEq, Compare::FNe) } else { (Compare::Eq, Compare::Ne) }
}

impl Dataflow<'_> {
    /// The search whose best value is the parameter at `position`, if it is one.
    pub fn search_for_best(&self, position: usize) -> Option<Search> {
        let func = self.func;
        let (best, next) = (self.param(position), self.nest.next(func, position));
        // With denormals flushed, the minimum of two floats need not be either of them.
        // With several edges into the latch, no one instruction computes the next value.
        if self.nest.into_latch.is_none() || (func.flushes_denormals && func.ty(best).is_float()) {
            return None;
        }
        let chain = self.dependents_in_any_case([best])?;
        let test = chain.iter().copied().find(|&link| matches!(func[link].op, Op::Compare(_)));
        let rule = Rule::of(func, best, next, test)?;
        let mut notes = self.fed_by(&chain);
        notes.retain(|&other| other != position);

        // Only the search itself may depend on the best: its test, and the updates of the best and of the notes.
        let is_update =
            |link: Value, updated: usize| link == self.nest.next(func, updated) || link == self.latch_param(updated);
        let is_in_search = |&link: &Value| {
            Some(link) == test || is_update(link, position) || notes.iter().any(|&note| is_update(link, note))
        };
        let is_search = chain[1..].iter().all(is_in_search)
            && !chain.contains(&rule.offer)
            && notes
                .iter()
                .all(|&note| test.is_some_and(|test| self.note(note).is_some_and(|own| own.is_on(test, &chain))));
        is_search.then_some(Search { goal: Goal::Best(position, rule), notes })
    }

    /// The searches for a last iteration among the parameters at `positions`, which no other search updates.
    pub fn searches_for_last(&self, positions: &[usize]) -> Vec<Search> {
        let mut searches: Vec<Search> = Vec::new();
        for (position, note) in positions.iter().filter_map(|&position| Some((position, self.note(position)?))) {
            let has_its_test = |search: &&mut Search| matches!(search.goal, Goal::Last(test, outcome) if (test, outcome) == (note.test, note.outcome));
            match searches.iter_mut().find(has_its_test) {
                Some(search) => search.notes.push(position),
                None => searches.push(Search { goal: Goal::Last(note.test, note.outcome), notes: vec![position] }),
            }
        }
        searches
    }

    /// The update of the parameter at `position`, if that is a note's, and is the parameter's only use.
    pub fn note(&self, position: usize) -> Option<Note> {
        let (old, new) = (self.param(position), self.nest.next(self.func, position));
        let (Op::Select, &[test, yes, no]) = (self.func[new].op, &self.func[new].args[..]) else { return None };
        let own = [old, new, self.latch_param(position)];
        let has_no_other_use = self.dependents_in_any_case([old])?.iter().all(|link| own.contains(link));
        let is_note = has_no_other_use && (yes == old) != (no == old) && test != old && !self.func.ty(new).is_vector();
        is_note.then_some(Note { test, outcome: no == old, noted: if no == old { yes } else { no } })
    }
}

/// When an offer replaces the best value.
struct Rule {
    offer: Value,
    better: Binary,
    last_wins_ties: bool,
}

impl Rule {
    /// From `next`, which updates `best`, and from the comparison with `best` if the loop has one.
    fn of(func: &Function, best: Value, next: Value, test: Option<Value>) -> Option<Self> {
        let Some(test) = test else { return Self::of_update(func, next, best) };
        let tested = Self::of_test(func, test, best)?;
        if func[next].op == Op::Select {
            return (func[next].args[..] == [test, tested.offer, best]).then_some(tested);
        }
        // A minimum or maximum updates the best, and the test updates the notes. Both must choose the same offers.
        let updated = Self::of_update(func, next, best)?;
        let is_same_choice = (tested.offer, tested.better) == (updated.offer, updated.better);
        // Unlike a comparison, `fmin` and `fmax` replace a best that is a NaN.
        let nans_agree = matches!(func[next].op, Op::Binary(Binary::FLesser | Binary::FGreater));
        let ties_agree = tested.last_wins_ties == updated.last_wins_ties;
        // Equal integers are the same bits, so it does not matter which one the update keeps.
        (is_same_choice && (func.ty(best).is_int() || (nans_agree && ties_agree))).then_some(tested)
    }

    /// From a comparison such as `offer < best`, which holds when the offer is to replace the best.
    fn of_test(func: &Function, test: Value, best: Value) -> Option<Self> {
        use {Binary::*, Compare::*};
        let (Op::Compare(compare), &[x, y]) = (func[test].op, &func[test].args[..]) else { return None };
        let [least, greatest] = match compare {
            SLt | SLe => [SMin, SMax],
            ULt | ULe => [UMin, UMax],
            FLt | FLe => [FMin, FMax],
            _ => return None,
        };
        let (offer, better) = if y == best { (x, least) } else { (x == best).then_some((y, greatest))? };
        Some(Self { offer, better, last_wins_ties: matches!(compare, SLe | ULe | FLe) })
    }

    /// From a minimum or a maximum. Of equal floats, such as the two zeros, each kind gives its second operand.
    fn of_update(func: &Function, next: Value, best: Value) -> Option<Self> {
        use Binary::*;
        let (Op::Binary(op), &[x, y]) = (func[next].op, &func[next].args[..]) else { return None };
        let offer = if y == best { x } else { (x == best).then_some(y)? };
        let better = match op {
            SMin | SMax | UMin | UMax | FMin | FMax => op,
            // With the operands the other way round, a NaN would wipe out the best so far.
            FLesser if y == best => FMin,
            FGreater if y == best => FMax,
            _ => return None,
        };
        Some(Self { offer, better, last_wins_ties: x == best })
    }
}
