//! A kernel, and the variants of its code that launches have called for.

use crate::compile::{Optimized, Variant};
use crate::program::Translated;
use crate::{Error, FloatMode, Launch, NdRange};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;
use weft_builtins::ImageDescriptor;
use weft_ir::{Axis, EntitySet, Fact, Func, Op, Query, Space};
use weft_opt::Known;
use weft_spirv::ArgumentKind;
use weft_vectorize::{Parameter, Range, Request, SMALL_OBJECT, Style};

/// The most sets of image formats and samplers that a kernel keeps code for. The oldest makes room.
const MAX_FAMILIES: usize = 16;
/// After this many variants in a family, new work-group sizes share one that takes any.
const MAX_VARIANTS: usize = 12;
/// A range counts as reaching the largest of these that it does, so that similar ranges share code.
const EXTENT_CLASSES: [&[u32]; 3] = [&[256, 16], &[16, 4], &[16]];

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A value, or a sampler's bits.
    Bytes(&'a [u8]),
    Pointer {
        address: usize,
        /// The size of the whole allocation that it points into, if that is known.
        extent: Option<usize>,
    },
    Local(usize),
    Image(&'a ImageDescriptor),
}

impl Argument<'_> {
    fn is_small(&self) -> bool {
        match *self {
            Self::Pointer { extent, .. } => extent.is_some_and(|bytes| bytes as u64 <= SMALL_OBJECT),
            Self::Image(image) => image.extent() <= SMALL_OBJECT,
            Self::Bytes(_) | Self::Local(_) => true,
        }
    }
}

pub struct Kernel {
    program: Arc<Translated>,
    entry: Func,
    parameters: Vec<(ArgumentKind, u32)>,
    sub_group_size: u32,
    local_bytes: u64,
    private_bytes: u64,
    families: Mutex<Vec<Family>>,
}

/// What the scalar optimizer is told of a launch.
#[derive(PartialEq, Eq)]
struct Constants {
    small_ids: bool,
    /// The formats of the images and the bits of the samplers.
    bytes: SmallVec<[u8; 32]>,
}

/// What the vectorizer is told.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    range: Range,
    small_objects: bool,
}

struct Family {
    constants: Constants,
    optimized: Arc<Optimized>,
    variants: Vec<(Shape, Arc<Variant>)>,
}

impl Kernel {
    pub(crate) fn new(program: Arc<Translated>, entry: Func, interface: &weft_spirv::Kernel) -> Self {
        let module = &program.module;
        let (mut locals, mut local_bytes, mut private_bytes) = (EntitySet::new(), 0u64, 0u64);
        for function in module.reachable(entry).into_iter().map(|func| &module[func]) {
            private_bytes = function.slots.values().fold(private_bytes, |bytes, slot| bytes.saturating_add(slot.size));
            for inst in function.insts() {
                if let Op::Global(global) = function[inst].op
                    && module[global].space == Space::Local
                    && locals.insert(global)
                {
                    local_bytes = local_bytes.saturating_add(module[global].size);
                }
            }
        }
        let parameter = |argument: &weft_spirv::Argument| match argument.kind {
            ArgumentKind::Image(_) => (argument.kind, size_of::<ImageDescriptor>() as u32),
            kind => (kind, argument.size.try_into().unwrap_or(u32::MAX)),
        };
        Self {
            parameters: interface.arguments.iter().map(parameter).collect(),
            sub_group_size: interface.required_sub_group_size.unwrap_or(program.isa.sub_group_size()),
            families: Mutex::default(),
            program,
            entry,
            local_bytes,
            private_bytes,
        }
    }

    /// The size of the local variables that it declares.
    pub fn local_bytes(&self) -> usize {
        self.local_bytes as usize
    }

    /// The size of one work-item's private variables, before any move to registers.
    pub fn private_bytes(&self) -> usize {
        self.private_bytes as usize
    }

    pub fn sub_group_size(&self) -> u32 {
        self.sub_group_size
    }

    /// The arguments must be of the kinds and sizes that the kernel declares.
    pub fn prepare(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<Launch, Error> {
        Launch::new(self.variant(range, arguments)?, range, arguments)
    }

    fn variant(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<Arc<Variant>, Error> {
        let bytes = self.specialized(arguments).flat_map(|(_, _, bytes)| bytes).copied().collect();
        let constants = Constants { small_ids: range.has_small_ids(), bytes };
        let mut families = self.families.lock();
        let position = match families.iter().position(|family| family.constants == constants) {
            Some(position) => position,
            None => {
                let optimized = Arc::new(self.optimize(&constants, arguments)?);
                let excess = (families.len() + 1).saturating_sub(MAX_FAMILIES);
                families.drain(..excess);
                families.push(Family { constants, optimized, variants: Vec::new() });
                families.len() - 1
            }
        };
        let family = &mut families[position];
        let mut shape =
            Shape { range: self.classify(range, family), small_objects: arguments.iter().all(Argument::is_small) };
        let find =
            |shape: Shape| family.variants.iter().find(|(own, _)| *own == shape).map(|(_, variant)| variant.clone());
        if matches!(shape.range, Range::Groups(_)) && family.variants.len() >= MAX_VARIANTS && find(shape).is_none() {
            shape.range = Range::AnyGroups;
        }
        if let Some(variant) = find(shape) {
            return Ok(variant);
        }
        let variant = Arc::new(self.compile(&family.optimized, shape)?);
        family.variants.push((shape, variant.clone()));
        Ok(variant)
    }

    /// The argument bytes that code is specialized on, each with its argument and offset.
    fn specialized<'a>(&self, arguments: &[Argument<'a>]) -> impl Iterator<Item = (u32, usize, &'a [u8])> {
        (0..).zip(arguments).zip(&self.parameters).filter_map(|((index, argument), (kind, _))| match *argument {
            Argument::Image(image) => {
                Some((index, ImageDescriptor::SPECIALIZED.start, &image.as_bytes()[ImageDescriptor::SPECIALIZED]))
            }
            Argument::Bytes(bits) if *kind == ArgumentKind::Sampler => Some((index, 0, bits)),
            _ => None,
        })
    }

    fn classify(&self, range: &NdRange, family: &Family) -> Range {
        if !family.optimized.needs.groups && self.parameters.iter().all(|(kind, _)| *kind != ArgumentKind::Local) {
            let class = |axis: usize| EXTENT_CLASSES[axis].iter().find(|&&class| range.global[axis] >= class as usize);
            Range::Items([0, 1, 2].map(|axis| class(axis).copied().unwrap_or(1)))
        } else if range.is_uniform() {
            Range::Groups(range.local.map(|size| size as u32))
        } else {
            Range::AnyGroups
        }
    }

    fn optimize(&self, constants: &Constants, arguments: &[Argument<'_>]) -> Result<Optimized, Error> {
        let _mode = FloatMode::enter(self.program.options.flush_denormals);
        let mut known = Known::default();
        self.specialized(arguments).for_each(|(index, offset, bytes)| known.set_bytes(index, offset, bytes));
        for (index, (kind, _)) in (0..).zip(&self.parameters) {
            match kind {
                ArgumentKind::Local => known.set_space(index, Space::Local),
                ArgumentKind::Constant => known.set_space(index, Space::Constant),
                _ => known.set_space(index, Space::Global),
            }
        }
        known.set_query(Query::Fact(Fact::SubGroupMaxSize), self.sub_group_size.into());
        for axis in [Axis::GlobalId, Axis::GlobalSize, Axis::GlobalOffset, Axis::GroupId, Axis::NumGroups] {
            for dimension in (0..3).filter(|_| constants.small_ids) {
                known.bound_query(Query::Axis(axis, dimension), i32::MAX as u64);
            }
        }
        Optimized::new(self.program.clone(), self.entry, &known)
    }

    fn compile(&self, optimized: &Arc<Optimized>, shape: Shape) -> Result<Variant, Error> {
        let _mode = FloatMode::enter(self.program.options.flush_denormals);
        // Nothing is known of the pointers inside a struct.
        let parameter = |&(kind, bytes): &(ArgumentKind, u32)| match kind {
            ArgumentKind::Value => Parameter { bytes, small: false },
            _ => Parameter { bytes, small: shape.small_objects || kind == ArgumentKind::Local },
        };
        let request = Request {
            target: self.program.isa.target,
            arguments: &self.parameters.iter().map(parameter).collect::<Vec<_>>(),
            range: shape.range,
            sub_group_size: self.sub_group_size as u16,
            style: Style::Cheapest,
            explain: crate::compile::dumps("plan"),
        };
        Variant::new(optimized.clone(), &request)
    }
}
