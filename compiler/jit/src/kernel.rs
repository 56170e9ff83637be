//! A kernel, and the way from a launch to the code that runs it.
//!
//! The more the compiler is told of a launch, the better its code, but the fewer launches that code serves. So launches
//! are sorted in three steps, from what is dearest to redo to what is cheapest:
//!
//! 1. A [`Family`] is the launches that share optimized IR. They agree on a [`FamilyKey`].
//! 2. A [class](crate::class) is those of a family that share machine code: the same local size, say.
//! 3. The class's [tuner](crate::tuner) picks one of its variants.
//!
//! Code is looked up by what it assumes, and the key is worked out from each launch, so none can meet code that is
//! wrong for it. A family's code assumes, where its key says so:
//!
//! | assumption | holds if |
//! |---|---|
//! | small ids | In each dimension, the offset plus the global size fits an `i32`. |
//! | covered strides | The range has a work-item for each iteration of [every grid-stride loop](GridStride::is_covered_by). |
//! | groups of one | The local size is 1. Only a kernel with a barrier asks. |
//! | formats | The images' formats and the samplers are those of the key. |
//!
//! `tests/jit/assumptions.rs` takes each to its boundary. Families are kept as long as the kernel is: each has cost a
//! compile, and any bound would make a program that goes round one more than that compile at every launch.

use crate::argument::{Inputs, bits};
use crate::class::{Family, Signature};
use crate::memo::{Compiling, Memo};
use crate::program::Shared;
use crate::survey::Surveyed;
use crate::{Argument, Error, Launch, NdRange, Reach};
use smallvec::SmallVec;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use weft_builtins::ImageDescriptor;
use weft_ir::{Axis, Fact, Func, Global, Module, Op, Query, Space};
use weft_opt::{GridStride, Known, Limit};
use weft_pipeline::{Optimized, VariableBytes};
use weft_spirv::ArgumentKind;

pub struct Kernel {
    program: Arc<Shared>,
    entry: Func,
    signature: Arc<Signature>,
    variable_bytes: VariableBytes,
    has_barriers: bool,
    /// Its grid-stride loops. The first optimization finds them, and later launches reuse that.
    strides: OnceLock<Vec<GridStride>>,
    families: Memo<FamilyKey, Family>,
}

/// What the scalar optimizer is told of a launch.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct FamilyKey {
    pub small_ids: bool,
    pub covers_strides: bool,
    pub has_groups_of_one: bool,
    /// The formats of the images and the bits of the samplers.
    formats: SmallVec<[u8; 32]>,
}

impl Kernel {
    pub(crate) fn new(program: Arc<Shared>, entry: Func, interface: &weft_spirv::Kernel) -> Self {
        let variable_bytes = program.lowered.variable_bytes(entry);
        let parameter = |argument: &weft_spirv::Argument| match argument.kind {
            ArgumentKind::Image(_) => (argument.kind, size_of::<ImageDescriptor>() as u32),
            kind => (kind, argument.size.try_into().unwrap_or(u32::MAX)),
        };
        let signature = Arc::new(Signature {
            parameters: interface.arguments.iter().map(parameter).collect(),
            sub_group_size: interface.required_sub_group_size.unwrap_or(program.host.isa.sub_group_size()),
            is_block: interface.is_block,
        });
        let has_barriers = program.lowered.uses(entry, |op| op == Op::Barrier);
        Self {
            program,
            entry,
            signature,
            variable_bytes,
            has_barriers,
            strides: OnceLock::new(),
            families: Memo::new(),
        }
    }

    /// The size of the local variables that it declares.
    pub fn local_bytes(&self) -> usize {
        self.variable_bytes.local as usize
    }

    /// The size of one work-item's private variables, before any move to registers.
    pub fn private_bytes(&self) -> usize {
        self.variable_bytes.private as usize
    }

    pub fn sub_group_size(&self) -> u32 {
        self.signature.sub_group_size
    }

    /// Whether it needs a [`DeviceSide`](weft_builtins::enqueue::DeviceSide) to run. This looks through all its code.
    pub fn enqueues(&self) -> bool {
        self.program.lowered.enqueues(self.entry)
    }

    /// Its IR as it was lowered, with the functions that it calls.
    pub fn excerpt(&self) -> (Module, Func) {
        (self.program.lowered.excerpt(self.entry), self.entry)
    }

    /// The kernel of a [rewritten](weft_pipeline::Program::rewritten) excerpt. It shares this one's variables, and
    /// must not be run once this one is gone.
    pub fn rewritten(&self, module: Module, how: impl Hash) -> Result<Self, Error> {
        let program = Shared {
            host: self.program.host.clone(),
            lowered: Arc::new(self.program.lowered.rewritten(module, how)),
            variables: self.program.variables.extended(&[])?,
            ..*self.program
        };
        let signature = self.signature.clone();
        Ok(Self { program: Arc::new(program), signature, strides: OnceLock::new(), families: Memo::new(), ..*self })
    }

    /// Where one of the program's global or constant variables is.
    pub fn variable_address(&self, variable: Global) -> u64 {
        self.program.variables.address(variable)
    }

    /// Binds code to a launch, and first compiles it if there is none that suits. The arguments must be of the kinds
    /// and sizes that the kernel declares.
    pub fn prepare(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<Box<Launch>, Error> {
        self.prepare_among(range, arguments, &|_| None)
    }

    /// The same for a caller that knows its allocations. `reach_of` is asked about the pointers within structs.
    pub fn prepare_among(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        reach_of: &dyn Fn(usize) -> Reach,
    ) -> Result<Box<Launch>, Error> {
        let family = self.family(range, arguments, Compiling::Allowed)?;
        family.launch(range, &Inputs::new(arguments, &family.general.survey.usage, reach_of), Compiling::Allowed)
    }

    /// The same for a caller that must not wait. It neither compiles nor reads the disk, nor waits for a thread that
    /// does, and it gives only a launch that has a [worst case](Launch::worst_case).
    pub fn prepare_if_bounded(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        reach_of: &dyn Fn(usize) -> Reach,
    ) -> Option<Box<Launch>> {
        let family = self.family(range, arguments, Compiling::Forbidden).ok()?;
        let survey = Some(&family.general.survey).filter(|survey| survey.work.is_some())?;
        let launch = family.launch(range, &Inputs::new(arguments, &survey.usage, reach_of), Compiling::Forbidden);
        launch.ok().filter(|launch| launch.worst_case().is_some())
    }

    /// How many dimensions of a range it tells apart. Finding out takes a run of the optimizer.
    pub fn dimensions(&self) -> Result<u32, Error> {
        let range = NdRange { dimensions: 3, offset: [0; 3], global: [2; 3], local: [2; 3] };
        Ok(self.optimized(&self.key(&range, &[], &[]), &[]).dimensions()?)
    }

    /// Compiles the kernel for the observer alone: for a range, small buffers, and any image format.
    pub fn compile_without_launch(&self, range: &NdRange) -> Result<(), Error> {
        self.family(range, &[], Compiling::Allowed)?.tuner(range, &Inputs::default(), Compiling::Allowed).map(drop)
    }

    pub(crate) fn family(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        compiling: Compiling,
    ) -> Result<Arc<Family>, Error> {
        let find = |strides: &[GridStride]| {
            let key = self.key(range, arguments, strides);
            let make = || {
                let general = Surveyed::new(self.program.clone(), self.optimized(&key, arguments))?;
                Ok(Family::new(key.clone(), general, self.signature.clone()))
            };
            self.families.get_or_make(&key, compiling, make)
        };
        match self.strides.get() {
            Some(strides) => find(strides),
            None if compiling == Compiling::Forbidden => Err(Error::WouldBlock),
            None => {
                let strides = find(&[])?.general.survey.usage.strides.clone();
                find(self.strides.get_or_init(|| strides))
            }
        }
    }

    pub(crate) fn key_if_surveyed(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Option<FamilyKey> {
        Some(self.key(range, arguments, self.strides.get()?))
    }

    fn key(&self, range: &NdRange, arguments: &[Argument<'_>], strides: &[GridStride]) -> FamilyKey {
        let is_covered = |stride: &GridStride| {
            let limit = match stride.limit {
                Limit::Constant(limit) => Some(limit),
                Limit::Field(field) => bits(arguments, field),
            };
            let axis = usize::from(stride.dimension);
            limit.is_some_and(|limit| GridStride::is_covered_by(range.offset[axis], range.global[axis], limit))
        };
        let may_assume = !self.program.lowered.options.unoptimized;
        FamilyKey {
            small_ids: may_assume && range.has_small_ids(),
            covers_strides: may_assume && !strides.is_empty() && strides.iter().all(is_covered),
            has_groups_of_one: may_assume && self.has_barriers && range.local == [1; 3],
            formats: self.formats(arguments).flat_map(|(_, _, bytes)| bytes).copied().collect(),
        }
    }

    /// The bytes that describe each image's format and each sampler, with their argument and their offset in it.
    fn formats<'a>(&self, arguments: &[Argument<'a>]) -> impl Iterator<Item = (u32, usize, &'a [u8])> {
        let declared = (0..).zip(arguments).zip(&self.signature.parameters);
        declared.filter_map(|((index, argument), (kind, _))| match *argument {
            Argument::Image(image) => {
                Some((index, ImageDescriptor::SPECIALIZED.start, &image.as_bytes()[ImageDescriptor::SPECIALIZED]))
            }
            Argument::Bytes(bits) if *kind == ArgumentKind::Sampler => Some((index, 0, bits)),
            _ => None,
        })
    }

    fn optimized(&self, key: &FamilyKey, arguments: &[Argument<'_>]) -> Optimized {
        let mut known = Known::default();
        if key.covers_strides {
            self.strides.get().into_iter().flatten().for_each(|&stride| known.set_covered(stride));
        }
        self.formats(arguments).for_each(|(index, offset, bytes)| known.set_bytes(index, offset, bytes));
        for (index, (kind, _)) in (0..).zip(&self.signature.parameters) {
            match kind {
                ArgumentKind::Local => known.set_space(index, Space::Local),
                ArgumentKind::Constant => known.set_space(index, Space::Constant),
                _ => known.set_space(index, Space::Global),
            }
        }
        known.set_query(Query::Fact(Fact::SubGroupMaxSize), self.sub_group_size().into());
        for axis in [Axis::GlobalId, Axis::GlobalSize, Axis::GlobalOffset, Axis::GroupId, Axis::NumGroups] {
            for dimension in (0..3).filter(|_| key.small_ids) {
                known.bound_query(Query::Axis(axis, dimension), i32::MAX as u64);
            }
        }
        for axis in [Axis::LocalSize, Axis::EnqueuedLocalSize].into_iter().filter(|_| key.has_groups_of_one) {
            (0..3).for_each(|dimension| known.set_query(Query::Axis(axis, dimension), 1));
        }
        Optimized::new(self.program.lowered.clone(), self.entry, known)
    }
}
