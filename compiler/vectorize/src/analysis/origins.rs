//! The pointers that a chosen one may have been derived from, as when two rows swap their parts in a loop.

use super::wide_arguments;
use smallvec::SmallVec;
use weft_ir::*;
use weft_opt::{Known, Region};

/// How many values are visited for one pointer.
const MAX_VISITS: usize = 48;

pub struct Origins {
    arguments: SecondaryMap<Value, Values>,
}

/// The objects that an access may touch.
pub struct Reach(SmallVec<[Region; 1]>);

impl Reach {
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().any(|own| other.0.iter().any(|other| own.may_overlap(other)))
    }
}

impl Origins {
    pub fn new(func: &Function, blocks: &[Block]) -> Self {
        Self { arguments: wide_arguments(func, blocks) }
    }

    /// Follows selects, block parameters, and the `ptr_add`s that the caller `trusts`.
    pub fn of(&self, func: &Function, pointer: Value, trusts: impl Fn(Value) -> bool) -> Values {
        let (mut seen, mut origins) = (Values::from_slice(&[pointer]), Values::new());
        let mut next = 0;
        while let Some(&value) = seen.get(next) {
            let sources = match func[value].op {
                _ if seen.len() > MAX_VISITS => &[][..],
                Op::PtrAdd if trusts(value) => &func[value].args[..1],
                Op::Select => &func[value].args[1..],
                _ => &self.arguments[value],
            };
            origins.extend(sources.is_empty().then_some(value));
            for source in sources {
                seen.extend((!seen.contains(source)).then_some(*source));
            }
            next += 1;
        }
        origins
    }

    /// For a load or a store.
    pub fn reach(&self, func: &Function, known: &Known, access: Value) -> Reach {
        self.reach_as(func, known, access, func[access].op)
    }

    /// The same, if the access were `op`.
    pub fn reach_as(&self, func: &Function, known: &Known, access: Value, op: Op) -> Reach {
        let object = |origin| Region::accessed(func, known, op, func.data_type(access), origin).whole_object();
        Reach(self.of(func, func[access].args[0], |_| true).into_iter().map(object).collect())
    }
}
