//! The values, other than induction variables, that one iteration of a loop hands to the next.
//!
//! | kind | example | in lanes |
//! |---|---|---|
//! | reduction | `count += x > 0`, on integers | Each lane has a partial result, and they are combined at the end. |
//! | search | `if (x < best) { best = x; at = i; }` | Each lane has its own best. The best of those wins, and on a tie the one that the scalar loop would have kept. |
//! | serial | `sum += x * x`, on floats; `hash = hash * 31 + x` | The operands are computed in lanes, and then the steps are taken one by one, in order. |
//!
//! Nothing else in the loop may depend on such a value, since a lane never has the one that its iteration would see.

use super::nest::Nest;
use rustc_hash::FxHashMap;
use weft_ir::*;

/// A serial step is copied for each lane.
const MAX_SERIAL: usize = 24;

#[derive(Default)]
pub struct Recurrences {
    /// Each as its position among the header's parameters, and the operation that combines partial results.
    pub reductions: Vec<(usize, Binary)>,
    pub searches: Vec<Search>,
    /// The positions of the serial ones, and the instructions that update them, in order.
    pub serial: Vec<usize>,
    pub serial_steps: Vec<Value>,
}

pub struct Search {
    /// The position of the best value so far, and those of what is noted with it.
    pub best: usize,
    pub notes: Vec<usize>,
    /// What an iteration offers in place of the best.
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

    /// The latch's parameter, which hands the value at `position` on.
    fn handed_on(&self, position: usize) -> Value {
        self.func[self.nest.latch].terminator.edges()[0].args[position]
    }

    /// The positions of the header's parameters that some of `values` are handed on to.
    fn fed_by(&self, values: &[Value]) -> Vec<usize> {
        let positions = 0..self.func[self.nest.header].params.len();
        positions.filter(|&position| values.contains(&self.handed_on(position))).collect()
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
            let own = match (op, &args.iter().map(|&arg| members.contains(arg)).collect::<Vec<_>>()[..]) {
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

    fn search(&self, position: usize) -> Option<Search> {
        let func = self.func;
        // With denormals flushed, the minimum of two values need not be either.
        self.nest.into_latch.filter(|_| !func.flushes_denormals)?;
        let (best, next) = (self.param(position), self.nest.next(func, position));
        let chain = self.users.dependents([best])?;
        let test = chain.iter().copied().find(|&link| matches!(func[link].op, Op::Compare(_)));
        let rule = match (test, func[next].op, &func[next].args[..]) {
            (Some(test), Op::Select, &[condition, offer, old]) if (condition, old) == (test, best) => {
                Rule::of_test(func, test, best).filter(|rule| rule.offer == offer)?
            }
            (Some(test), ..) => {
                let (tested, updated) = (Rule::of_test(func, test, best)?, Rule::of_update(func, next, best)?);
                let agree = (tested.offer, tested.better) == (updated.offer, updated.better);
                // Equal integers are the same bits, so only the test decides their ties.
                let is_plain =
                    func.ty(best).is_int() || matches!(func[next].op, Op::Binary(Binary::FLesser | Binary::FGreater));
                let ties_agree = func.ty(best).is_int() || !tested.last_wins_ties;
                (agree && is_plain && ties_agree).then_some(tested)?
            }
            (None, ..) => Rule::of_update(func, next, best)?,
        };
        let mut notes = self.fed_by(&chain);
        notes.retain(|&other| other != position);
        let mut expected = vec![best, next, self.handed_on(position)];
        expected.extend(test);
        for &note in &notes {
            let (old, new) = (self.param(note), self.nest.next(func, note));
            let (Op::Select, &[condition, noted, kept]) = (func[new].op, &func[new].args[..]) else { return None };
            let is_only_kept = self.users.dependents([old])? == [old, new, self.handed_on(note)];
            if Some(condition) != test || kept != old || noted == old || chain.contains(&noted) || !is_only_kept {
                return None;
            }
            expected.extend([new, self.handed_on(note)]);
        }
        let Rule { offer, better, last_wins_ties } = rule;
        let is_closed = chain.iter().all(|link| expected.contains(link)) && !chain.contains(&offer);
        is_closed.then_some(Search { best: position, notes, offer, better, last_wins_ties })
    }

    /// The instructions that depend on the parameters at `positions`, if they are a few pure ones that every iteration
    /// runs, and lead only to those parameters.
    fn serial_steps(&self, positions: &[usize]) -> Option<Vec<Value>> {
        if positions.is_empty() {
            return Some(Vec::new());
        }
        self.nest.into_latch?;
        let chain = self.users.dependents(positions.iter().map(|&position| self.param(position)))?;
        let latch_params = &self.func[self.nest.latch].params;
        let links: Vec<Value> =
            chain[positions.len()..].iter().copied().filter(|link| !latch_params.contains(link)).collect();
        let is_pure = |&link: &Value| self.func[link].op != Op::Param && self.func[link].op.effect() == Effect::Pure;
        if links.len() > MAX_SERIAL
            || !links.iter().all(is_pure)
            || !self.fed_by(&chain).iter().all(|fed| positions.contains(fed))
        {
            return None;
        }
        // What the next values are computed from dominates the latch. The other links are dead.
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
    /// From a comparison that holds when it does.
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
