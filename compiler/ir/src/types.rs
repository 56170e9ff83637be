//! Value types.

use crate::names::named_enum;

named_enum! {
    /// The type of one lane. `Void` is the type of an instruction that yields nothing.
    #[derive(serde::Serialize, serde::Deserialize)]
    Scalar {
        Void = "void", Bool = "bool",
        I8 = "i8", I16 = "i16", I32 = "i32", I64 = "i64",
        F16 = "f16", F32 = "f32", F64 = "f64",
    }
}

/// A scalar, or a vector. Its lane count is a power of two, except in source form, which has `float3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u16,
}

impl Type {
    pub const VOID: Self = Self::new(Scalar::Void, 1);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F16: Self = Self::new(Scalar::F16, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);

    pub const fn new(scalar: Scalar, lanes: u16) -> Self {
        Self { scalar, lanes }
    }

    /// The integer of 8, 16, 32 or 64 bits.
    pub const fn int(bits: u32) -> Option<Self> {
        match bits {
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    pub const fn by(self, lanes: u16) -> Self {
        Self::new(self.scalar, lanes)
    }

    /// The type of one lane.
    pub const fn lane(self) -> Self {
        self.by(1)
    }

    /// The same number of lanes, of another type.
    pub const fn of(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    /// What comparing two values of this type yields.
    pub const fn mask(self) -> Self {
        self.of(Scalar::Bool)
    }

    /// The integer type of the same size.
    pub const fn as_int(self) -> Self {
        match self.scalar {
            Scalar::F16 => self.of(Scalar::I16),
            Scalar::F32 => self.of(Scalar::I32),
            Scalar::F64 => self.of(Scalar::I64),
            _ => self,
        }
    }

    /// Memory holds no `bool`, so one is kept as an `i32`.
    pub const fn storable(self) -> Self {
        if self.is_bool() { self.of(Scalar::I32) } else { self }
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::Bool)
    }

    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether its lanes are numbers of fewer than 32 bits.
    pub const fn is_narrow(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::F16)
    }

    pub const fn lane_bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 => 64,
        }
    }

    pub const fn lane_bytes(self) -> u32 {
        self.lane_bits() / 8
    }

    pub const fn bytes(self) -> u32 {
        self.lane_bytes() * self.lanes as u32
    }

    /// A lane with every bit set. Constants are kept zero-extended, so they never exceed this.
    pub const fn ones(self) -> u64 {
        ((1u128 << self.lane_bits()) - 1) as u64
    }

    /// The least and the greatest integer that a lane holds.
    pub const fn range(self, signed: bool) -> (i128, i128) {
        let count = 1 << self.lane_bits();
        if signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The bits of a lane, read as a signed integer.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.lane_bits();
        ((bits << unused) as i64) >> unused
    }

    /// The bits of the float of this type that is nearest to `value`.
    pub fn float_bits(self, value: f64) -> u64 {
        match self.scalar {
            Scalar::F16 => half::f16::from_f32(round_to_odd(value)).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The value of a float of this type.
    pub fn float_value(self, bits: u64) -> f64 {
        match self.scalar {
            Scalar::F16 => half::f16::from_bits(bits as u16).to_f32().into(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

/// A single that rounds to the same half as `value` does. The nearest one would not, if it lay exactly between two halves.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}
