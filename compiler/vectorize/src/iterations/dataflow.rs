//! Which of a loop's values are computed from which, within one iteration.

use super::nest::Nest;
use rustc_hash::FxHashMap;
use weft_ir::*;

pub struct Dataflow<'a> {
    pub func: &'a Function,
    pub nest: &'a Nest,
    /// What is computed from each value: instructions, and the parameters that edges pass it to.
    users: FxHashMap<Value, Values>,
    /// What the edges bring to each parameter, other than the header's.
    sources: FxHashMap<Value, Values>,
    /// The conditions of the loop's branches.
    conditions: EntitySet<Value>,
}

impl<'a> Dataflow<'a> {
    pub fn new(func: &'a Function, nest: &'a Nest) -> Self {
        let (users, sources) = Default::default();
        let mut this = Self { func, nest, users, sources, conditions: EntitySet::new() };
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

    /// The header's parameter at `position`.
    pub fn param(&self, position: usize) -> Value {
        self.func[self.nest.header].params[position]
    }

    /// The latch's parameter that becomes the header's at `position`. It ends a chain of dependents, one link after
    /// [`Nest::next`], which is the value passed to it.
    pub fn latch_param(&self, position: usize) -> Value {
        self.func[self.nest.latch].terminator.edges()[0].args[position]
    }

    /// The positions of the header's parameters that some of `values` are handed on to.
    pub fn fed_by(&self, values: &[Value]) -> Vec<usize> {
        let positions = 0..self.func[self.nest.header].params.len();
        positions.filter(|&position| values.contains(&self.latch_param(position))).collect()
    }

    /// `values`, and then all that depends on them.
    pub fn dependents(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        closure(values, |value| self.users.get(&value).map_or(&[], |users| users))
    }

    /// The same, unless a branch depends on them.
    pub fn dependents_in_any_case(&self, values: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
        Some(self.dependents(values)).filter(|found| !found.iter().any(|&value| self.conditions.contains(value)))
    }

    /// The values on the way from the header's parameters at `positions` to their next values, with those parameters first.
    pub fn cycle(&self, positions: &[usize]) -> Vec<Value> {
        let needed = set_of(self.sources_of(self.next_values(positions)));
        let mut links = self.dependents(positions.iter().map(|&position| self.param(position)));
        let later = links.split_off(positions.len());
        links.extend(later.into_iter().filter(|&link| needed.contains(link)));
        links
    }

    pub fn next_values(&self, positions: &[usize]) -> impl Iterator<Item = Value> {
        positions.iter().map(|&position| self.nest.next(self.func, position))
    }

    /// `values`, and then all that they are computed from.
    pub fn sources_of(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        closure(values, |value| {
            if !self.nest.defines(value) { &[] } else { self.sources.get(&value).unwrap_or(&self.func[value].args) }
        })
    }

    /// The values that reach `value` through joins and selects alone.
    pub fn chosen_among(&self, value: Value) -> Vec<Value> {
        let mut found = closure([value], |value| self.choices(value).unwrap_or_default());
        found.retain(|&value| self.choices(value).is_none());
        found
    }

    /// What a join or a select chooses among.
    pub fn choices(&self, value: Value) -> Option<&[Value]> {
        match self.func[value].op {
            Op::Select => Some(&self.func[value].args[1..]),
            _ => self.sources.get(&value).map(|sources| &sources[..]),
        }
    }
}

pub fn set_of(values: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
    let mut set = EntitySet::new();
    set.extend(values);
    set
}

/// `values`, and then all that `neighbours` leads to from them.
fn closure<'n>(values: impl IntoIterator<Item = Value>, neighbours: impl Fn(Value) -> &'n [Value]) -> Vec<Value> {
    let mut seen = EntitySet::new();
    let mut found: Vec<Value> = values.into_iter().filter(|&value| seen.insert(value)).collect();
    let mut next = 0;
    while let Some(&value) = found.get(next) {
        found.extend(neighbours(value).iter().filter(|&&neighbour| seen.insert(neighbour)));
        next += 1;
    }
    found
}
