//! Which virtual registers must be in which places, at one point of a function.

use super::{Result, require};
use crate::inst::{Class, Reg};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Register(Reg),
    /// By its offset in the frame.
    Stack(i32),
}

/// One place may be wanted for several virtual registers, since a block's parameter is a copy of its argument.
#[derive(Clone, PartialEq)]
pub struct Demands {
    pairs: BTreeSet<(Place, Reg)>,
    vector_bytes: u32,
}

/// The register that sorts first.
const FIRST: Reg = Reg::general(0);

pub fn slot_bytes(class: Class, vector_bytes: u32) -> i32 {
    if class == Class::Vector { vector_bytes as i32 } else { 8 }
}

impl Demands {
    pub fn new(vector_bytes: u32) -> Self {
        Self { pairs: BTreeSet::new(), vector_bytes }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Place, Reg)> {
        self.pairs.iter().copied()
    }

    pub fn add(&mut self, place: Place, value: Reg) -> Result {
        self.pairs.insert((place, value));
        require(
            !matches!(place, Place::Register(reg) if reg.class() != value.class()),
            "a register is of the wrong class",
        )
    }

    /// Removes and returns the demands on a place, which a value of this class is written to.
    pub fn take(&mut self, place: Place, class: Class) -> Result<Vec<Reg>> {
        let on_place = self.pairs.range((place, FIRST)..).take_while(|pair| pair.0 == place);
        let values: Vec<Reg> = on_place.map(|pair| pair.1).collect();
        for &value in &values {
            require(value.class() == class, "a value of another class is overwritten")?;
            self.pairs.remove(&(place, value));
        }
        if let Place::Stack(start) = place {
            let bytes = |class| slot_bytes(class, self.vector_bytes);
            let [from, to] = [start - bytes(Class::Vector), start + bytes(class)].map(|at| (Place::Stack(at), FIRST));
            let overlaps = |&(other, value): &(Place, Reg)| other > Place::Stack(start - bytes(value.class()));
            require(!self.pairs.range(from..to).any(overlaps), "part of another slot is overwritten")?;
        }
        Ok(values)
    }

    /// Fails if a value is wanted in a register that loses its contents here.
    pub fn destroy(&self, is_lost: impl Fn(Reg) -> bool) -> Result {
        let mut registers =
            self.iter().map_while(|(place, _)| if let Place::Register(reg) = place { Some(reg) } else { None });
        require(!registers.any(is_lost), "a live value is in a register that the instruction destroys")
    }
}
