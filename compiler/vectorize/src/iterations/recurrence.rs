//! The values, other than induction variables, that one iteration of a loop hands to the next.
//!
//! | kind | example | in lanes |
//! |---|---|---|
//! | reduction | `count += x > 0`, on integers | Each lane has a partial result, and they are combined at the end. |
//! | search | `if (x < best) { best = x; at = i; }` | Each lane has its own best. The best of those wins, and on a tie the one that the scalar loop would have kept. |
//! | serial | `sum += x * x`, on floats; `hash = hash * 31 + x` | The operands are computed in lanes, and then the steps are taken one by one, in order. |
//!
//! Nothing else in the loop may depend on such a value, since a lane never has the one that its iteration would see.
//! That includes branches: a search is found only once earlier passes have turned its `if` into selects, or into a
//! minimum or maximum.

use super::nest::Nest;
use rustc_hash::FxHashMap;
use weft_ir::*;

/// The most instructions that may depend on a loop's serial values, all together. Each is copied for every lane.
const MAX_SERIAL_STEPS: usize = 24;

#[derive(Default)]
pub struct Recurrences {
    /// Each as its position among the header's parameters, and the operation that combines partial results.
    pub reductions: Vec<(usize, Binary)>,
    pub searches: Vec<Search>,
    /// The positions of the serial ones, and the instructions that update them, in order.
    pub serial: Vec<usize>,
    pub serial_steps: Vec<Value>,
}

/// In `if (x < best) { best = x; at = i; }`, `x` is the *offer* and `at` is a *note*.
pub struct Search {
    /// The position of the best value so far.
    pub best: usize,
    /// The positions of the values that are replaced whenever the best is.
    pub notes: Vec<usize>,
    /// The value that an iteration compares with the best, and that replaces it if it is better.
    pub offer: Value,
    /// Picks the better of two values.
    pub better: Binary,
    pub last_wins_ties: bool,
}

/// What in the loop is computed from each value: instructions, and the parameters that edges pass it to.
struct Users {
    users: FxHashMap<Value, Values>,
    /// The conditions of the loop's branches.
    conditions: EntitySet<Value>,
    /// What the edges bring to each parameter.
    sources: FxHashMap<Value, Values>,
}

impl Users {
    fn new(func: &Function, nest: &Nest) -> Self {
        let mut this =
            Self { users: FxHashMap::default(), conditions: EntitySet::new(), sources: FxHashMap::default() };
        for (_, inst) in nest.insts(func) {
            func[inst].args.iter().for_each(|&arg| this.users.entry(arg).or_default().push(inst));
        }
        for terminator in nest.blocks.iter().filter(|&&block| block != nest.latch).map(|&block| &func[block].terminator)
        {
            this.conditions.extend(terminator.operand());
            for edge in terminator.edges() {
                for (&param, &arg) in
                    func[edge.to].params.iter().zip(&edge.args).filter(|(param, _)| nest.defines(**param))
                {
                    this.users.entry(arg).or_default().push(param);
                    this.sources.entry(param).or_default().push(arg);
                }
            }
        }
        this
    }

    /// `params`, and all that depends on them within one iteration. Gives nothing if a branch does.
    fn dependents(&self, params: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
        let mut found: Vec<Value> = params.into_iter().collect();
        let mut seen = EntitySet::new();
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            found.extend(self.users.get(&value).into_iter().flatten().filter(|&&user| seen.insert(user)));
            next += 1;
        }
        found.iter().all(|&value| !self.conditions.contains(value)).then_some(found)
    }
}

impl Recurrences {
    pub fn of(func: &Function, nest: &Nest) -> Result<Self, &'static str> {
        let finder = Finder { func, nest, users: Users::new(func, nest) };
        let is_induction = |position: usize| nest.inductions.iter().any(|induction| induction.position == position);
        let mut this = Self::default();
        for position in (0..func[nest.header].params.len()).filter(|&position| !is_induction(position)) {
            if let Some(op) = finder.reduction(position) {
                this.reductions.push((position, op));
            } else if let Some(search) = finder.search(position) {
                this.searches.push(search);
            } else {
                this.serial.push(position);
            }
        }
        this.serial.retain(|position| !this.searches.iter().any(|search| search.notes.contains(position)));
        this.serial_steps =
            finder.serial_steps(&this.serial).ok_or("an iteration needs what the one before it computed")?;
        Ok(this)
    }
}

struct Finder<'a> {
    func: &'a Function,
    nest: &'a Nest,
    users: Users,
}

impl Finder<'_> {
    fn param(&self, position: usize) -> Value {
        self.func[self.nest.header].params[position]
    }

    /// The latch's parameter that becomes the header's at `position`. It ends a chain of dependents, one link after
    /// [`Nest::next`], which is the value passed to it.
    fn latch_param(&self, position: usize) -> Value {
        self.func[self.nest.latch].terminator.edges()[0].args[position]
    }

    /// The positions of the header's parameters that some of `values` are handed on to.
    fn fed_by(&self, values: &[Value]) -> Vec<usize> {
        let positions = 0..self.func[self.nest.header].params.len();
        positions.filter(|&position| values.contains(&self.latch_param(position))).collect()
    }

    /// The operation, if every value that depends on the parameter is the parameter combined with something else.
    fn reduction(&self, position: usize) -> Option<Binary> {
        use Binary::*;
        let chain = self.users.dependents([self.param(position)])?;
        let mut members = EntitySet::new();
        members.extend(chain.iter().copied());
        let mut combine = None;
        for &link in &chain[1..] {
            let Inst { op, ref args, .. } = self.func[link];
            // For each operand, whether it is the running result (`true`) or something else (`false`).
            let is_running: Vec<bool> = args.iter().map(|&arg| members.contains(arg)).collect();
            let own = match (op, &is_running[..]) {
                // A join or a select only chooses among running results.
                (Op::Param, _) if self.users.sources[&link].iter().all(|&source| members.contains(source)) => continue,
                (Op::Select, [false, true, true]) => continue,
                (Op::Binary(Sub), [true, false]) => Add,
                (Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)), [x, y]) if x != y => op,
                _ => return None,
            };
            if *combine.get_or_insert(own) != own {
                return None;
            }
        }
        combine.filter(|_| self.fed_by(&chain) == [position])
    }

    /// The search whose best value is the parameter at `position`, if it is one.
    fn search(&self, position: usize) -> Option<Search> {
        let func = self.func;
        let (best, next) = (self.param(position), self.nest.next(func, position));
        // With denormals flushed, the minimum of two floats need not be either of them.
        if !self.has_one_way_to_repeat() || (func.flushes_denormals && func.ty(best).is_float()) {
            return None;
        }
        let chain = self.users.dependents([best])?;
        let test = chain.iter().copied().find(|&link| matches!(func[link].op, Op::Compare(_)));
        let Rule { offer, better, last_wins_ties } = Rule::of(func, best, next, test)?;
        let mut notes = self.fed_by(&chain);
        notes.retain(|&other| other != position);

        // Only the search itself may depend on the best: its test, and the updates of the best and of the notes.
        let is_update =
            |link: Value, updated: usize| link == self.nest.next(func, updated) || link == self.latch_param(updated);
        let is_in_search = |&link: &Value| {
            Some(link) == test || is_update(link, position) || notes.iter().any(|&note| is_update(link, note))
        };
        let is_search = chain[1..].iter().all(is_in_search)
            && !chain.contains(&offer)
            && notes.iter().all(|&note| test.is_some_and(|test| self.is_note(note, test, &chain)));
        is_search.then_some(Search { best: position, notes, offer, better, last_wins_ties })
    }

    /// Whether the only use of the parameter at `position` is `note = test ? noted : note`, where `noted` depends
    /// neither on it nor on the best.
    fn is_note(&self, position: usize, test: Value, depends_on_best: &[Value]) -> bool {
        let (old, new) = (self.param(position), self.nest.next(self.func, position));
        let (Op::Select, &[condition, noted, kept]) = (self.func[new].op, &self.func[new].args[..]) else {
            return false;
        };
        let own = [old, new, self.latch_param(position)];
        let has_no_other_use =
            self.users.dependents([old]).is_some_and(|chain| chain.iter().all(|link| own.contains(link)));
        condition == test && kept == old && noted != old && !depends_on_best.contains(&noted) && has_no_other_use
    }

    /// With several edges into the latch, no one instruction computes a parameter's next value.
    fn has_one_way_to_repeat(&self) -> bool {
        self.nest.into_latch.is_some()
    }

    /// The instructions that compute the next values of the parameters at `positions` from their present ones. Gives
    /// nothing unless all that depends on those parameters is a few pure instructions, which feed no other parameter.
    fn serial_steps(&self, positions: &[usize]) -> Option<Vec<Value>> {
        if positions.is_empty() {
            return Some(Vec::new());
        }
        if !self.has_one_way_to_repeat() {
            return None;
        }
        let chain = self.users.dependents(positions.iter().map(|&position| self.param(position)))?;
        let latch_params = &self.func[self.nest.latch].params;
        let links: Vec<Value> =
            chain[positions.len()..].iter().copied().filter(|link| !latch_params.contains(link)).collect();
        let is_pure = |&link: &Value| self.func[link].op != Op::Param && self.func[link].op.effect() == Effect::Pure;
        if links.len() > MAX_SERIAL_STEPS
            || !links.iter().all(is_pure)
            || !self.fed_by(&chain).iter().all(|fed| positions.contains(fed))
        {
            return None;
        }
        // Keep the links that the next values are computed from. A definition dominates its uses, and no link is a
        // join's parameter, so these dominate the latch: every iteration runs them. The loop has no use for the others.
        let mut needed: Vec<Value> = positions.iter().map(|&position| self.nest.next(self.func, position)).collect();
        let mut steps: Vec<Value> =
            self.nest.insts(self.func).map(|(_, inst)| inst).filter(|inst| links.contains(inst)).collect();
        steps.reverse();
        steps.retain(|step| {
            let is_needed = needed.contains(step);
            needed.extend(self.func[*step].args.iter().filter(|_| is_needed));
            is_needed
        });
        steps.reverse();
        Some(steps)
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
