//! The types of OpenCL C, with their sizes and alignments.
//!
//! Types are small values that compare structurally, but for records, which compare by identity. An enumeration is
//! its underlying integer type. The qualifiers of an array's elements are kept on the array.

use crate::names::Name;
use crate::{AccessQualifier, AddressSpace};
use std::cell::OnceCell;
use std::fmt;
use std::hash::{Hash, Hasher};

/// In order of conversion rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }

    pub fn size(self) -> u32 {
        [1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8][self as usize]
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    pub fn integer(size: u32, is_signed: bool) -> Self {
        Self::ALL[2 * size.ilog2() as usize + if is_signed { 1 } else { 2 }]
    }

    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The type that the usual arithmetic conversions give to two operands.
    pub fn common(self, other: Self) -> Self {
        self.max(other).promoted()
    }

    /// Picks the one of three variants, such as opcodes, that is for floating, signed or unsigned operands.
    pub fn choose<T: Copy>(self, [float, signed, unsigned]: [T; 3]) -> T {
        match self {
            _ if self.is_float() => float,
            _ if self.is_signed() => signed,
            _ => unsigned,
        }
    }
}

/// Takes the lane count that `text` starts with, or 1 if there is none.
pub fn split_lanes(text: &str) -> (u8, &str) {
    match text.as_bytes() {
        [b'1', b'6', ..] => (16, &text[2..]),
        [digit @ (b'2' | b'3' | b'4' | b'8'), ..] => (digit - b'0', &text[1..]),
        _ => (1, text),
    }
}

/// Takes the type name, such as `uint` or `float4`, that `text` starts with.
pub fn split_arithmetic(text: &str) -> Option<(Scalar, u8, &str)> {
    let (scalar, rest) =
        Scalar::ALL[1..].iter().find_map(|&scalar| Some((scalar, text.strip_prefix(scalar.name())?)))?;
    let (lanes, rest) = split_lanes(rest);
    Some((scalar, lanes, rest))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Void,
    /// A scalar if it has one lane, else a vector.
    Arithmetic(Scalar, u8),
    Atomic(Scalar),
    /// The pointee always has an address space.
    Pointer(&'a Qualified<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Function(&'a Signature<'a>),
    Image(ImageShape, AccessQualifier),
    Sampler,
    Event,
    /// With the type of its packets.
    Pipe(&'a Type<'a>, AccessQualifier),
    ReserveId,
    Block(&'a Signature<'a>),
    Queue,
    /// `clk_event_t`.
    DeviceEvent,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub space: Option<AddressSpace>,
    /// Replaces the type's own alignment: an attribute asked for it, or the object is in a packed record.
    pub align: Option<u32>,
}

impl Qualifiers {
    pub fn in_space(space: AddressSpace) -> Self {
        Self { space: Some(space), ..Self::default() }
    }

    pub fn space(self) -> AddressSpace {
        self.space.unwrap_or(AddressSpace::Private)
    }

    pub fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(AddressSpace::Constant)
    }

    /// Both sets together. Where they disagree, `self` wins.
    pub fn union(self, other: Self) -> Self {
        Self {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            space: self.space.or(other.space),
            align: self.align.or(other.align),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Qualified<'a> {
    pub ty: Type<'a>,
    pub qualifiers: Qualifiers,
}

impl Qualified<'_> {
    pub fn align(self) -> u32 {
        self.qualifiers.align.unwrap_or_else(|| self.ty.align())
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Array<'a> {
    pub element: Type<'a>,
    pub length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signature<'a> {
    pub result: Type<'a>,
    pub parameters: &'a [Type<'a>],
}

/// A structure or union.
pub struct Record<'a> {
    /// Empty if it has none.
    pub tag: &'a str,
    pub is_union: bool,
    /// Set at the closing brace of the definition.
    pub layout: OnceCell<Layout<'a>>,
}

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    /// Each member's name, those of anonymous members included, with the index of the field that holds it. Sorted.
    pub names: &'a [(Name, u32)],
    pub size: u64,
    pub align: u32,
    pub depth: u32,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// `Name::NONE` for an anonymous structure or union.
    pub name: Name,
    pub ty: Qualified<'a>,
    pub offset: u64,
}

impl<'a> Record<'a> {
    pub fn fields(&self) -> &'a [Field<'a>] {
        self.layout.get().map_or(&[], |layout| layout.fields)
    }

    /// The index of the field that is called `name`, or of the anonymous one that has such a member.
    pub fn find(&self, name: Name) -> Option<usize> {
        let names = self.layout.get()?.names;
        Some(names[names.binary_search_by_key(&name, |entry| entry.0).ok()?].1 as usize)
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Record<'_> {}

impl Hash for Record<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageShape {
    pub dimensions: u8,
    pub is_buffer: bool,
    pub is_array: bool,
    pub is_depth: bool,
}

impl ImageShape {
    const fn new(dimensions: u8, is_buffer: bool, is_array: bool, is_depth: bool) -> Self {
        Self { dimensions, is_buffer, is_array, is_depth }
    }

    pub fn coordinate_lanes(self) -> u8 {
        (self.dimensions + u8::from(self.is_array)).next_power_of_two()
    }
}

const IMAGES: [(&str, ImageShape); 8] = [
    ("image1d_t", ImageShape::new(1, false, false, false)),
    ("image1d_buffer_t", ImageShape::new(1, true, false, false)),
    ("image1d_array_t", ImageShape::new(1, false, true, false)),
    ("image2d_t", ImageShape::new(2, false, false, false)),
    ("image2d_array_t", ImageShape::new(2, false, true, false)),
    ("image2d_depth_t", ImageShape::new(2, false, false, true)),
    ("image2d_array_depth_t", ImageShape::new(2, false, true, true)),
    ("image3d_t", ImageShape::new(3, false, false, false)),
];

impl<'a> Type<'a> {
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const CHAR: Self = Self::of(Scalar::Char);
    pub const INT: Self = Self::of(Scalar::Int);
    pub const UINT: Self = Self::of(Scalar::UInt);
    pub const LONG: Self = Self::of(Scalar::Long);
    pub const ULONG: Self = Self::of(Scalar::ULong);

    pub const fn of(scalar: Scalar) -> Self {
        Self::Arithmetic(scalar, 1)
    }

    /// The type that `name` stands for unless the source declares it.
    pub fn predefined(name: &str) -> Option<Self> {
        Some(match name {
            "size_t" | "uintptr_t" => Self::ULONG,
            "ptrdiff_t" | "intptr_t" => Self::LONG,
            "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Self::UINT,
            "sampler_t" => Self::Sampler,
            "event_t" => Self::Event,
            "reserve_id_t" => Self::ReserveId,
            "atomic_int" | "atomic_flag" => Self::Atomic(Scalar::Int),
            "atomic_uint" => Self::Atomic(Scalar::UInt),
            "atomic_long" | "atomic_intptr_t" | "atomic_ptrdiff_t" => Self::Atomic(Scalar::Long),
            "atomic_ulong" | "atomic_uintptr_t" | "atomic_size_t" => Self::Atomic(Scalar::ULong),
            "atomic_half" => Self::Atomic(Scalar::Half),
            "atomic_float" => Self::Atomic(Scalar::Float),
            "atomic_double" => Self::Atomic(Scalar::Double),
            _ => match split_arithmetic(name) {
                Some((scalar, lanes, "")) => Self::Arithmetic(scalar, lanes),
                _ => Self::Image(IMAGES.iter().find(|row| row.0 == name)?.1, AccessQualifier::ReadOnly),
            },
        })
    }

    pub fn unqualified(self) -> Qualified<'a> {
        self.qualified(Qualifiers::default())
    }

    pub fn qualified(self, qualifiers: Qualifiers) -> Qualified<'a> {
        Qualified { ty: self, qualifiers }
    }

    /// The type itself if it is an arithmetic scalar.
    pub fn scalar(self) -> Option<Scalar> {
        if let Self::Arithmetic(scalar, 1) = self { Some(scalar) } else { None }
    }

    /// What each lane holds. What is not arithmetic counts as an address.
    pub fn element(self) -> Scalar {
        if let Self::Arithmetic(scalar, _) | Self::Atomic(scalar) = self { scalar } else { Scalar::ULong }
    }

    pub fn lanes(self) -> u8 {
        if let Self::Arithmetic(_, lanes) = self { lanes } else { 1 }
    }

    pub fn pointee(self) -> Option<&'a Qualified<'a>> {
        if let Self::Pointer(pointee) = self { Some(pointee) } else { None }
    }

    /// The type of a comparison of two values of this type.
    pub fn mask(self) -> Self {
        match self.lanes() {
            1 => Self::INT,
            lanes => Self::Arithmetic(Scalar::integer(self.element().size(), true), lanes),
        }
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(|scalar| !scalar.is_float())
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// Whether it is a block, or stands for an object of the host's. There can be no pointer to it, nor an array of it.
    pub fn is_handle(self) -> bool {
        matches!(self, Self::Image(..) | Self::Sampler | Self::Pipe(..) | Self::Block(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }

    /// The element type of an array of any rank, or else the type itself.
    pub fn without_arrays(self) -> Self {
        if let Self::Array(array) = self { array.element.without_arrays() } else { self }
    }

    pub fn is_complete(self) -> bool {
        match self {
            Self::Void | Self::Function(_) | Self::Block(_) => false,
            Self::Array(array) => array.length.is_some(),
            Self::Record(record) => record.layout.get().is_some(),
            _ => true,
        }
    }

    /// `void` has size 1, as in GNU C, and any other incomplete type size 0.
    pub fn size(self) -> u64 {
        match self {
            Self::Void => 1,
            Self::Array(array) => array.element.size() * array.length.unwrap_or(0),
            Self::Record(record) => record.layout.get().map_or(0, |layout| layout.size),
            _ => u64::from(self.element().size()) * u64::from(self.lanes().next_power_of_two()),
        }
    }

    pub fn align(self) -> u32 {
        match self {
            Self::Array(array) => array.element.align(),
            Self::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            _ => self.size() as u32,
        }
    }

    /// How deeply types nest inside this one. A record behind a pointer counts as one.
    pub fn depth(self) -> u32 {
        let (mut ty, mut depth, mut is_behind_pointer) = (self, 0, false);
        loop {
            (ty, depth) = match ty {
                Self::Array(array) => (array.element, depth + 1),
                Self::Pointer(pointee) => {
                    is_behind_pointer = true;
                    (pointee.ty, depth + 1)
                }
                Self::Record(record) if !is_behind_pointer => {
                    return depth + record.layout.get().map_or(0, |layout| layout.depth);
                }
                _ => return depth,
            };
        }
    }

    /// Equality, but for array lengths that are not known and for alignment.
    pub fn is_compatible(self, other: Self) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => {
                a.element.is_compatible(b.element) && a.length.zip(b.length).is_none_or(|(a, b)| a == b)
            }
            (Self::Pointer(a), Self::Pointer(b)) => {
                let key = |q: Qualifiers| (q.is_read_only(), q.is_volatile, q.space);
                key(a.qualifiers) == key(b.qualifiers) && a.ty.is_compatible(b.ty)
            }
            _ => self == other,
        }
    }
}

impl AccessQualifier {
    pub(crate) fn keyword(self) -> &'static str {
        ["read_only", "write_only", "read_write"][self as usize]
    }
}

impl AddressSpace {
    pub(crate) fn keyword(self) -> &'static str {
        ["private", "global", "constant", "local", "generic"][self as usize]
    }

    /// Whether a pointer into `inner` converts implicitly to a pointer into this space.
    pub(crate) fn encloses(self, inner: Self) -> bool {
        self == inner || (self == Self::Generic && inner != Self::Constant)
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Arithmetic(scalar, 1) => f.write_str(scalar.name()),
            Self::Arithmetic(scalar, lanes) => write!(f, "{}{lanes}", scalar.name()),
            Self::Atomic(scalar) => write!(f, "atomic_{}", scalar.name()),
            Self::Pointer(&Qualified { ty, qualifiers }) => {
                let space = qualifiers.space().keyword();
                let constness = if qualifiers.is_const { " const" } else { "" };
                let volatility = if qualifiers.is_volatile { " volatile" } else { "" };
                match ty {
                    Self::Pointer(_) => write!(f, "{ty}{space}{constness}{volatility} *"),
                    _ => write!(f, "{space}{constness}{volatility} {ty} *"),
                }
            }
            Self::Array(_) => {
                let mut ty = *self;
                write!(f, "{}", ty.without_arrays())?;
                while let Self::Array(array) = ty {
                    write!(f, "[{}]", array.length.map(|length| length.to_string()).unwrap_or_default())?;
                    ty = array.element;
                }
                Ok(())
            }
            Self::Record(record) => {
                let tag = if record.tag.is_empty() { "(unnamed)" } else { record.tag };
                write!(f, "{} {tag}", if record.is_union { "union" } else { "struct" })
            }
            Self::Function(signature) => write!(f, "{} ({})", signature.result, list(signature.parameters)),
            Self::Image(shape, access) => {
                let name = IMAGES.iter().find(|row| row.1 == shape).map_or("image", |row| row.0);
                write!(f, "{} {name}", access.keyword())
            }
            Self::Sampler => f.write_str("sampler_t"),
            Self::Event => f.write_str("event_t"),
            Self::Pipe(packet, access) => write!(f, "{} pipe {packet}", access.keyword()),
            Self::ReserveId => f.write_str("reserve_id_t"),
            Self::Block(signature) => write!(f, "{} (^)({})", signature.result, list(signature.parameters)),
            Self::Queue => f.write_str("queue_t"),
            Self::DeviceEvent => f.write_str("clk_event_t"),
        }
    }
}

/// The types' names, with commas between them.
pub fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}
