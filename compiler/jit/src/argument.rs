//! A launch's arguments, and what specialized code may assume of them.
//!
//! | assumption | holds if |
//! |---|---|
//! | a field equals | The bits of that scalar argument, or of that member of a struct, are the same. |
//! | a pointer spans | It points to the start of a buffer of exactly that size, which is at most 64 KiB, or more for counters. |
//! | a pointer is unaliased | Its object is known. No image, no other pointer argument and no pointer that the kernel takes from a struct is in an object that overlaps it or is unknown. No other eight bytes of a value hold an address in it, and no argument is an offset that could lead there from afar. |
//!
//! Being unaliased says nothing of the pointers that a kernel loads from memory, and the optimizer takes those to
//! reach anything. The tuner checks [`Assumptions::hold`] at each launch, and `tests/jit/assumptions.rs` breaks each.

use crate::usage::Usage;
use smallvec::SmallVec;
use std::ops::Range;
use weft_builtins::ImageDescriptor;
use weft_ir::analysis::Field;
use weft_opt::Known;
use weft_vectorize::SMALL_OBJECT;

/// The largest buffer whose size is worth knowing, as that of a table or of counters in any launch.
const MAX_SPAN: usize = 64 << 10;

/// Holds every address that a kernel may validly reach through a pointer, if that is known.
pub type Reach = Option<Range<usize>>;

#[derive(Clone)]
pub enum Argument<'a> {
    /// A value, or a sampler's bits.
    Bytes(&'a [u8]),
    Pointer {
        address: usize,
        reach: Reach,
    },
    Local(usize),
    Image(&'a ImageDescriptor),
}

impl Argument<'_> {
    pub(crate) fn is_small(&self) -> bool {
        match self {
            Self::Pointer { reach, .. } => is_small(reach),
            Self::Image(image) => image.extent() <= SMALL_OBJECT,
            Self::Bytes(_) | Self::Local(_) => true,
        }
    }

    /// The memory of a buffer that it points to the start of.
    pub(crate) fn buffer(&self) -> Reach {
        let Self::Pointer { address, reach } = self else { return None };
        reach.clone().filter(|reach| reach.start == *address)
    }

    /// Whether it may hold the address of some of `memory`, other than in the field `own`.
    fn may_reach(&self, memory: &Range<usize>, own: Option<Field>) -> bool {
        match self {
            Self::Pointer { reach, .. } => own.is_none() && may_overlap(reach, memory),
            Self::Bytes(bytes) => (0..).zip(bytes.array_windows()).any(|(offset, &word)| {
                (memory.start..=memory.end).contains(&usize::from_ne_bytes(word))
                    && own.is_none_or(|own| own.offset != offset)
            }),
            Self::Image(image) => own.is_none() && may_overlap(&Some(image.memory()), memory),
            Self::Local(_) => false,
        }
    }
}

fn is_small(reach: &Reach) -> bool {
    reach.as_ref().is_some_and(|reach| reach.len() as u64 <= SMALL_OBJECT)
}

fn may_overlap(reach: &Reach, memory: &Range<usize>) -> bool {
    reach.as_ref().is_none_or(|own| own.start < memory.end && memory.start < own.end)
}

/// The value of a field, if its argument has bytes and it fits.
pub(crate) fn bits(arguments: &[Argument<'_>], field: Field) -> Option<u64> {
    let Argument::Bytes(bytes) = arguments.get(field.argument as usize)? else { return None };
    Some(
        bytes
            .get(field.bytes())
            .filter(|bytes| bytes.len() <= 8)?
            .iter()
            .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    )
}

/// A launch's arguments, with the pointers that the kernel takes from within them, such as a closure's.
#[derive(Default)]
pub struct Inputs<'a> {
    pub arguments: &'a [Argument<'a>],
    inner: SmallVec<[(Field, Reach); 4]>,
    /// Whether an argument that the kernel adds to a pointer is so large that it may lead into another object.
    has_far_offset: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(arguments: &'a [Argument<'a>], usage: &Usage, reach_of: &dyn Fn(usize) -> Reach) -> Self {
        let look_up = |&field: &Field| Some((field, reach_of(bits(arguments, field)? as usize)));
        let is_far = |&field: &Field| match bits(arguments, field) {
            Some(offset) => (offset as i64).unsigned_abs() > SMALL_OBJECT,
            None => matches!(arguments.get(field.argument as usize), Some(Argument::Pointer { .. })),
        };
        let has_far_offset = usage.offsets.iter().any(is_far);
        Self { arguments, inner: usage.pointers.iter().filter_map(look_up).collect(), has_far_offset }
    }

    pub fn has_small_objects(&self) -> bool {
        !self.has_far_offset && self.arguments.iter().all(Argument::is_small)
    }

    pub fn has_small_fields(&self) -> bool {
        !self.has_far_offset && self.inner.iter().all(|(_, reach)| is_small(reach))
    }

    fn span(&self, pointer: Field) -> Option<usize> {
        Some(self.arguments.get(pointer.argument as usize)?.buffer()?.len())
    }

    pub fn is_unaliased(&self, pointer: Field) -> bool {
        let reach = match self.arguments.get(pointer.argument as usize) {
            Some(Argument::Pointer { reach, .. }) => reach.as_ref(),
            _ => self.inner.iter().find(|(field, _)| *field == pointer).and_then(|(_, reach)| reach.as_ref()),
        };
        reach.filter(|_| !self.has_far_offset).is_some_and(|memory| {
            let own = |index| Some(pointer).filter(|pointer| pointer.argument == index);
            !(0..).zip(self.arguments).any(|(index, argument)| argument.may_reach(memory, own(index)))
                && !self.inner.iter().any(|(field, reach)| *field != pointer && may_overlap(reach, memory))
        })
    }
}

/// Facts about arguments that a hot kernel is specialized on, and that each launch is checked against.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Assumptions(Vec<(Field, Assumption)>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Assumption {
    Equals(u64),
    /// It points to the start of a buffer of this size.
    Spans(usize),
    Unaliased,
}

impl Assumption {
    fn holds(self, field: Field, inputs: &Inputs<'_>) -> bool {
        match self {
            Self::Equals(expected) => bits(inputs.arguments, field) == Some(expected),
            Self::Spans(bytes) => inputs.span(field) == Some(bytes),
            Self::Unaliased => inputs.is_unaliased(field),
        }
    }
}

impl Assumptions {
    /// All that holds for one launch, in which copies of so many bytes of counters could pay.
    pub fn of(inputs: &Inputs<'_>, usage: &Usage, max_counter_bytes: usize) -> Self {
        let equals = |&field: &Field| Some((field, Assumption::Equals(bits(inputs.arguments, field)?)));
        let unaliased = usage.pointers.iter().map(|&field| (field, Assumption::Unaliased));
        let spans = usage.pointers.iter().filter_map(|&field| {
            let is_worthwhile = |&bytes: &usize| {
                bytes <= MAX_SPAN || (bytes <= max_counter_bytes && usage.atomic_pointers.contains(&field))
            };
            Some((field, Assumption::Spans(inputs.span(field).filter(is_worthwhile)?)))
        });
        let mut all = Self(usage.numbers.iter().filter_map(equals).chain(spans).chain(unaliased).collect());
        all.narrow(inputs);
        all
    }

    /// Keeps what holds for this launch too.
    pub fn narrow(&mut self, inputs: &Inputs<'_>) {
        self.0.retain(|&(field, assumption)| assumption.holds(field, inputs));
    }

    pub fn hold(&self, inputs: &Inputs<'_>) -> bool {
        self.0.iter().all(|&(field, assumption)| assumption.holds(field, inputs))
    }

    /// The size of the buffer that only this pointer reaches.
    pub fn own_bytes(&self, pointer: Field) -> Option<u64> {
        let mut own = self.0.iter().filter(|(field, _)| *field == pointer).map(|&(_, assumption)| assumption);
        let bytes = own.find_map(|fact| if let Assumption::Spans(bytes) = fact { Some(bytes as u64) } else { None });
        bytes.filter(|_| self.has_unaliased(pointer))
    }

    pub fn has_unaliased(&self, pointer: Field) -> bool {
        self.0.contains(&(pointer, Assumption::Unaliased))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|&(Field { argument, offset, .. }, assumption)| {
            let field =
                if offset == 0 { format!("argument {argument}") } else { format!("argument {argument}+{offset}") };
            match assumption {
                Assumption::Equals(bits) => format!("{field} = {bits:#x}"),
                Assumption::Spans(bytes) => format!("{field} spans {bytes}"),
                Assumption::Unaliased => format!("{field} unaliased"),
            }
        })
    }

    pub fn tell(&self, known: &mut Known) {
        for &(field, assumption) in &self.0 {
            match assumption {
                Assumption::Equals(bits) => {
                    known.set_bytes(field.argument, field.offset as usize, &bits.to_le_bytes()[..field.size as usize]);
                }
                Assumption::Spans(_) => {}
                Assumption::Unaliased => known.set_unaliased(field),
            }
        }
    }
}
