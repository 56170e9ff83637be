//! A launch's arguments, and what code may assume of them.

use smallvec::SmallVec;
use std::ops::Range;
use weft_builtins::ImageDescriptor;
use weft_opt::Known;
use weft_vectorize::SMALL_OBJECT;

#[derive(Clone)]
pub enum Argument<'a> {
    /// A value, or a sampler's bits.
    Bytes(&'a [u8]),
    Pointer {
        address: usize,
        /// Holds every address that the kernel may validly reach through it, if that is known.
        reach: Option<Range<usize>>,
    },
    Local(usize),
    Image(&'a ImageDescriptor),
}

impl Argument<'_> {
    pub(crate) fn is_small(&self) -> bool {
        match self {
            Self::Pointer { reach, .. } => reach.as_ref().is_some_and(|reach| reach.len() as u64 <= SMALL_OBJECT),
            Self::Image(image) => image.extent() <= SMALL_OBJECT,
            Self::Bytes(_) | Self::Local(_) => true,
        }
    }

    fn may_reach(&self, memory: &Range<usize>) -> bool {
        match self {
            Self::Pointer { reach, .. } => {
                reach.as_ref().is_none_or(|own| own.start < memory.end && memory.start < own.end)
            }
            Self::Bytes(bytes) => {
                bytes.array_windows().any(|&word| (memory.start..=memory.end).contains(&usize::from_ne_bytes(word)))
            }
            // A kernel that uses an image and the buffer beneath it at once has no defined result.
            Self::Local(_) | Self::Image(_) => false,
        }
    }
}

/// Facts about arguments that a hot kernel is specialized on, and that each launch is checked against.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Assumptions(Vec<(usize, Assumption)>);

#[derive(Clone, PartialEq, Eq)]
enum Assumption {
    Equals(SmallVec<[u8; 8]>),
    Unaliased,
}

impl Assumption {
    fn holds(&self, index: usize, arguments: &[Argument<'_>]) -> bool {
        match (self, &arguments[index]) {
            (Self::Equals(expected), Argument::Bytes(bytes)) => expected[..] == **bytes,
            (Self::Unaliased, Argument::Pointer { reach: Some(reach), .. }) => {
                arguments.iter().enumerate().all(|(other, argument)| other == index || !argument.may_reach(reach))
            }
            _ => false,
        }
    }
}

impl Assumptions {
    /// All that holds for one launch.
    pub fn of(arguments: &[Argument<'_>]) -> Self {
        let assume = |argument: &Argument<'_>| match *argument {
            Argument::Bytes(bytes) if bytes.len() <= 8 => Assumption::Equals(bytes.into()),
            _ => Assumption::Unaliased,
        };
        let mut all = Self(arguments.iter().map(assume).enumerate().collect());
        all.narrow(arguments);
        all
    }

    /// Keeps what holds for this launch too.
    pub fn narrow(&mut self, arguments: &[Argument<'_>]) {
        self.0.retain(|(index, assumption)| assumption.holds(*index, arguments));
    }

    pub fn hold(&self, arguments: &[Argument<'_>]) -> bool {
        self.0.iter().all(|(index, assumption)| assumption.holds(*index, arguments))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn tell(&self, known: &mut Known) {
        for (index, assumption) in &self.0 {
            match assumption {
                Assumption::Equals(bytes) => known.set_bytes(*index as u32, 0, bytes),
                Assumption::Unaliased => known.set_unaliased(*index as u32),
            }
        }
    }
}
