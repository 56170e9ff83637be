//! The physical registers, and what they hold at one point of the code.

use crate::inst::{Class, Reg};

/// A physical register of any class, as a number below 64. The general registers are 0 to 15, the masks start at 16 and
/// the vectors at 32.
pub type Unit = usize;
/// A set of them, with one bit for each.
pub type Units = u64;

/// The first unit of each class.
const FIRST: [Unit; 3] = [0, 32, 16];
pub const PRESERVED: Units = Reg::PRESERVED as Units;

pub fn unit(reg: Reg) -> Unit {
    FIRST[reg.class() as usize] + reg.number() as usize
}

pub fn physical(unit: Unit) -> Reg {
    let class = [Class::General, Class::Mask, Class::Vector, Class::Vector][unit / 16];
    Reg::new(class, (unit - FIRST[class as usize]) as u32)
}

/// For each class, the registers that values may have: all but the reserved ones, and `k0`, which cannot mask.
pub fn allocatable(vector_registers: u32) -> [Units; 3] {
    let general = Units::from(0xFFFF & !Reg::RESERVED);
    [general, ((1 << vector_registers) - 1) << FIRST[Class::Vector as usize], 0xFE << FIRST[Class::Mask as usize]]
}

pub fn units_in(mut units: Units) -> impl Iterator<Item = Unit> {
    std::iter::from_fn(move || {
        let lowest = (units != 0).then(|| units.trailing_zeros() as Unit);
        units &= units.wrapping_sub(1);
        lowest
    })
}

/// A virtual register is in at most one unit. One that is live and in none is in its stack slot.
#[derive(Clone)]
pub struct Registers {
    owners: [Reg; 64],
    /// Those that hold a value, which is their *owner*.
    pub taken: Units,
    /// Those whose owners are in their slots too, and so can be evicted without a store.
    pub clean: Units,
}

impl Registers {
    pub const EMPTY: Self = Self { owners: [Reg::RAX; 64], taken: 0, clean: 0 };

    /// Meaningless for a register that is free.
    pub fn owner(&self, unit: Unit) -> Reg {
        self.owners[unit]
    }

    pub fn holds(&self, unit: Unit, reg: Reg) -> bool {
        self.taken >> unit & 1 != 0 && self.owners[unit] == reg
    }

    pub fn is_clean(&self, unit: Unit) -> bool {
        self.clean >> unit & 1 != 0
    }

    pub fn take(&mut self, unit: Unit, owner: Reg, clean: bool) {
        self.owners[unit] = owner;
        self.taken |= 1 << unit;
        self.clean = self.clean & !(1 << unit) | Units::from(clean) << unit;
    }

    pub fn release(&mut self, units: Units) {
        self.taken &= !units;
    }
}

/// A record for each virtual register.
pub struct PerReg<T>(pub Vec<T>);

impl<T: Clone + Default> PerReg<T> {
    pub fn new(count: u32) -> Self {
        Self(vec![T::default(); count as usize])
    }
}

impl<T> std::ops::Index<Reg> for PerReg<T> {
    type Output = T;
    fn index(&self, reg: Reg) -> &T {
        &self.0[reg.number() as usize]
    }
}

impl<T> std::ops::IndexMut<Reg> for PerReg<T> {
    fn index_mut(&mut self, reg: Reg) -> &mut T {
        &mut self.0[reg.number() as usize]
    }
}
