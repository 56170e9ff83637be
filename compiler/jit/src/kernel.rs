//! A kernel, and the variants of its code that launches have called for.

use crate::argument::{Assumptions, Inputs, bits};
use crate::compile::{Optimized, Variant};
use crate::program::Translated;
use crate::recipe::Recipe;
use crate::tuner::{Contender, Tuner};
use crate::usage::Usage;
use crate::{Argument, Error, FloatMode, Launch, NdRange, Reach};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};
use weft_builtins::ImageDescriptor;
use weft_ir::analysis::Field;
use weft_ir::{Axis, EntitySet, Fact, Func, Op, Query, Space};
use weft_opt::{GridStride, Known, Limit};
use weft_spirv::ArgumentKind;
use weft_vectorize::{Parameter, Range, Request};

/// The most sets of image formats and samplers that a kernel keeps code for. The oldest makes room.
const MAX_FAMILIES: usize = 16;
/// After this many shapes in a family, new ones share code that takes any.
const MAX_SHAPES: usize = 12;
/// A range counts as reaching the largest of these that it does, so that similar ranges share code.
const EXTENT_CLASSES: [&[u32]; 3] = [&[4096, 512, 64, 16], &[256, 16, 4], &[16]];

pub struct Kernel {
    program: Arc<Translated>,
    entry: Func,
    parameters: Vec<(ArgumentKind, u32)>,
    sub_group_size: u32,
    local_bytes: u64,
    private_bytes: u64,
    /// As the first family shows it.
    usage: OnceLock<Usage>,
    families: Mutex<Vec<Family>>,
}

/// What the scalar optimizer is told of a launch.
#[derive(PartialEq, Eq)]
struct Constants {
    small_ids: bool,
    covers_strides: bool,
    /// The formats of the images and the bits of the samplers.
    bytes: SmallVec<[u8; 32]>,
}

/// What the vectorizer is told.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    range: Range,
    flat_groups: Option<[u32; 3]>,
    small_ids: bool,
    small_objects: bool,
    small_fields: bool,
    /// Such launches are tuned apart from the others.
    vast: bool,
}

struct Family {
    constants: Constants,
    optimized: Arc<Optimized>,
    shapes: Vec<(Shape, Arc<Mutex<Tuner>>)>,
    /// The first few local sizes, each with whether the kernel is flat under it.
    flatness: Vec<([u32; 3], bool)>,
}

impl Family {
    fn is_flat(&mut self, size: [u32; 3]) -> bool {
        let known = self.flatness.iter().find(|(own, _)| *own == size).map(|&(_, is_flat)| is_flat);
        known.unwrap_or_else(|| {
            self.flatness.len() < MAX_SHAPES && self.flatness.push_mut((size, self.optimized.is_flat(size))).1
        })
    }
    fn find(&self, shape: Shape) -> Option<Arc<Mutex<Tuner>>> {
        self.shapes.iter().find(|(own, _)| *own == shape).map(|(_, tuner)| tuner.clone())
    }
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
            usage: OnceLock::new(),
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
        self.prepare_among(range, arguments, &|_| None)
    }

    /// The same for a caller that knows its allocations. `reach_of` is asked about the pointers within structs.
    pub fn prepare_among(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        reach_of: &dyn Fn(usize) -> Reach,
    ) -> Result<Launch, Error> {
        let inputs = Inputs::new(arguments, self.usage(range, arguments)?, reach_of);
        let (shape, tuner) = self.tuner(range, &inputs)?;
        let challenge = |champion: &Contender, recipe: &Recipe| {
            let source = match recipe.optimizes_like(&champion.recipe) {
                true => champion.variant.source.clone(),
                false => self.optimize(range, arguments, recipe)?,
            };
            if shape.flat_groups.is_some_and(|size| !source.is_flat(size)) {
                return Ok(None);
            }
            let rival = recipe.differs_only_in_tiles(&champion.recipe).then_some(&*champion.variant);
            Ok(self.compile(&source, shape, recipe, rival)?.filter(|variant| !variant.has_code_of(&champion.variant)))
        };
        let mut locked = tuner.lock();
        let (variant, settled) = (locked.choose(range, &inputs, challenge)?, locked.is_settled());
        drop(locked);
        Launch::new(variant, (!settled).then_some(tuner), range, arguments)
    }

    /// How many dimensions of a range it tells apart. Finding out takes a run of the optimizer.
    pub fn dimensions(&self) -> Result<u32, Error> {
        let range = NdRange { dimensions: 3, offset: [0; 3], global: [1; 3], local: [1; 3] };
        self.optimize(&range, &[], &self.program.steering.first_recipe())?.dimensions()
    }

    /// Compiles the kernel for the observer alone: for a range, small buffers, and any image format.
    pub fn rehearse(&self, range: &NdRange) -> Result<(), Error> {
        self.tuner(range, &Inputs::default()).map(drop)
    }

    fn usage(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<&Usage, Error> {
        if let Some(usage) = self.usage.get() {
            return Ok(usage);
        }
        let mut families = self.families.lock();
        let family = self.family(&mut families, range, arguments)?;
        Ok(self.usage.get_or_init(|| family.optimized.usage.clone()))
    }

    /// The kernel's grid-stride loops, if this launch ends all of them after one iteration.
    fn covered_strides(&self, range: &NdRange, arguments: &[Argument<'_>]) -> &[GridStride] {
        let is_covered = |stride: &GridStride| {
            let limit = match stride.limit {
                Limit::Constant(limit) => Some(limit),
                Limit::Field(field) => bits(arguments, field),
            };
            let axis = usize::from(stride.dimension);
            limit.is_some_and(|limit| GridStride::is_covered_by(range.offset[axis], range.global[axis], limit))
        };
        self.usage.get().map(|usage| &usage.strides[..]).filter(|all| all.iter().all(is_covered)).unwrap_or_default()
    }

    fn family<'f>(
        &self,
        families: &'f mut Vec<Family>,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<&'f mut Family, Error> {
        let constants = Constants {
            small_ids: range.has_small_ids(),
            covers_strides: !self.covered_strides(range, arguments).is_empty(),
            bytes: self.specialized(arguments).flat_map(|(_, _, bytes)| bytes).copied().collect(),
        };
        if let Some(position) = families.iter().position(|family| family.constants == constants) {
            return Ok(&mut families[position]);
        }
        let optimized = self.optimize(range, arguments, &self.program.steering.first_recipe())?;
        families.drain(..(families.len() + 1).saturating_sub(MAX_FAMILIES));
        Ok(families.push_mut(Family { constants, optimized, shapes: Vec::new(), flatness: Vec::new() }))
    }

    fn tuner(&self, range: &NdRange, inputs: &Inputs<'_>) -> Result<(Shape, Arc<Mutex<Tuner>>), Error> {
        let (arguments, usage) = (inputs.arguments, self.usage(range, inputs.arguments)?);
        let mut families = self.families.lock();
        let family = self.family(&mut families, range, arguments)?;
        let (small_ids, small_objects) = (family.constants.small_ids, arguments.iter().all(Argument::is_small));
        let small_fields = inputs.has_small_fields();
        let (kind, flat_groups) = self.classify(range, family);
        let mut shape =
            Shape { range: kind, flat_groups, small_ids, small_objects, small_fields, vast: range.is_vast() };
        if family.shapes.len() >= MAX_SHAPES && family.find(shape).is_none() {
            shape.range = if let Range::Items(_) = shape.range { Range::Items([64, 1, 1]) } else { Range::AnyGroups };
        }
        if let Some(tuner) = family.find(shape) {
            return Ok((shape, tuner));
        }
        let variant = self.compile(&family.optimized, shape, &self.program.steering.first_recipe(), None)?;
        let variant = Arc::new(variant.expect("it has no rival"));
        let tuner = Arc::new(Mutex::new(Tuner::new(variant, Assumptions::of(inputs, usage), &self.program.steering)));
        family.shapes.push((shape, tuner.clone()));
        Ok((shape, tuner))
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

    /// What the code loops over, and the size of the work-groups if it does without them.
    fn classify(&self, range: &NdRange, family: &mut Family) -> (Range, Option<[u32; 3]>) {
        let class = |axis: usize| EXTENT_CLASSES[axis].iter().find(|&&class| range.global[axis] >= class as usize);
        let items = || Range::Items([0, 1, 2].map(|axis| class(axis).copied().unwrap_or(1)));
        let (needs, size) = (family.optimized.needs, range.local.map(|size| size as u32));
        let cooperates = needs.cooperation || self.parameters.iter().any(|(kind, _)| *kind == ArgumentKind::Local);
        if !cooperates && !needs.groups {
            (items(), None)
        } else if !range.is_uniform() {
            (Range::AnyGroups, None)
        } else if !cooperates && family.is_flat(size) {
            (items(), Some(size))
        } else {
            (Range::Groups(size), None)
        }
    }

    fn optimize(&self, range: &NdRange, arguments: &[Argument<'_>], recipe: &Recipe) -> Result<Arc<Optimized>, Error> {
        let _mode = FloatMode::enter(self.program.options.flush_denormals);
        let mut known = Known::default();
        recipe.assumptions.tell(&mut known);
        if recipe.unrolled {
            known.set_hot();
        }
        self.covered_strides(range, arguments).iter().for_each(|&stride| known.set_covered(stride));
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
            for dimension in (0..3).filter(|_| range.has_small_ids()) {
                known.bound_query(Query::Axis(axis, dimension), i32::MAX as u64);
            }
        }
        Optimized::new(self.program.clone(), self.entry, known, recipe.assumptions.is_empty()).map(Arc::new)
    }

    /// Gives nothing if the code would be the same as `rival`'s.
    fn compile(
        &self,
        source: &Arc<Optimized>,
        shape: Shape,
        recipe: &Recipe,
        rival: Option<&Variant>,
    ) -> Result<Option<Variant>, Error> {
        let _mode = FloatMode::enter(self.program.options.flush_denormals);
        let pointers = self.usage.get().filter(|_| shape.small_fields).into_iter().flat_map(|usage| &usage.pointers);
        let within_values = pointers.filter(|field| self.parameters[field.argument as usize].0 == ArgumentKind::Value);
        let parameter = |(index, &(kind, bytes)): (u32, &(ArgumentKind, u32))| Parameter {
            bytes,
            small: kind != ArgumentKind::Value && (shape.small_objects || kind == ArgumentKind::Local),
            own_bytes: recipe.assumptions.own_bytes(Field::pointer(index)),
        };
        let request = Request {
            target: if recipe.narrow { self.program.isa.narrow_target() } else { self.program.isa.target },
            arguments: &(0..).zip(&self.parameters).map(parameter).collect::<Vec<_>>(),
            small_fields: &within_values.copied().collect::<Vec<_>>(),
            range: shape.range,
            flat_groups: shape.flat_groups,
            sub_group_size: self.sub_group_size as u16,
            small_ids: shape.small_ids,
            style: recipe.style,
            explain: self.program.observer.wants("plan"),
        };
        Variant::new(source.clone(), &request, rival)
    }
}
