//! A launch as the driver takes it: one block of parameters, and grids.
//!
//! A grid has work-groups of one size, and at most 65,535 in its second and third dimensions. A range that has partial
//! work-groups, or more of them, is launched in *pieces*.

use crate::cu::{self, Outcome};
use crate::gpu::Current;
use crate::kernel::{Family, Kernel};
use crate::module::Module;
use crate::report::Report;
use crate::{array, heat};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use weft_jit::{Argument, Inputs};
use weft_ptx::{Dimension, Header, LOCAL_ALIGNMENT, POINTER_ALIGNMENT, Shape};
use weft_runtime::{Domain, Launch, Result, ensure};

pub const MAX_GROUPS: [usize; 3] = [i32::MAX as usize, u16::MAX as usize, u16::MAX as usize];
pub const MAX_PIECES: usize = 1 << 17;
/// As many as a range with partial work-groups in every dimension has.
const PROMPT_PIECES: usize = 8;

type Parameters = SmallVec<[u8; 256]>;

#[derive(Clone)]
pub struct Grid {
    pub module: Arc<Module>,
    groups: [u32; 3],
    local_size: [u32; 3],
    shared_bytes: u32,
    parameters: Parameters,
}

impl Grid {
    /// The description is valid only within `use_it`.
    pub fn describe<T>(&self, use_it: impl FnOnce(&cu::KernelNode) -> T) -> T {
        let parameters = [self.parameters.as_ptr().cast()];
        use_it(&cu::KernelNode {
            function: self.module.function,
            grid: self.groups,
            block: self.local_size,
            shared_bytes: self.shared_bytes,
            parameters: parameters.as_ptr(),
            extra: 0,
            kernel: 0,
            context: cu::Context::default(),
        })
    }

    /// # Safety
    /// Its module and its command are kept until the stream has passed it.
    pub unsafe fn launch(&self, _: &Current, stream: cu::Stream) -> Outcome {
        let early = cu::LaunchAttribute::new(cu::LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1);
        let attribute_count = self.module.entry.awaits_earlier_grids.into();
        self.describe(|&cu::KernelNode { function, grid, block, shared_bytes, parameters, .. }| {
            let config = cu::LaunchConfig { grid, block, shared_bytes, stream, attributes: &early, attribute_count };
            // SAFETY: the context is current, and the caller vouches for the rest.
            unsafe { cu::cuLaunchKernelEx(&config, function, parameters, 0) }
        })
    }
}

pub fn pieces_along(axis: usize, global: usize, local: usize) -> usize {
    (global / local).div_ceil(MAX_GROUPS[axis]) + usize::from(!global.is_multiple_of(local))
}

/// The first work-group of a piece along one dimension, the number of them, and their size.
fn piece(axis: usize, global: usize, local: usize, index: usize) -> (usize, usize, usize) {
    let (full_groups, first) = (global / local, index * MAX_GROUPS[axis]);
    if first < full_groups {
        (first, MAX_GROUPS[axis].min(full_groups - first), local)
    } else {
        (full_groups, 1, global % local)
    }
}

fn piece_counts(launch: &Launch) -> [usize; 3] {
    [0, 1, 2].map(|axis| pieces_along(axis, launch.global_size[axis], launch.local_size[axis]))
}

/// The family of a launch that has nothing to compile or to allocate.
fn prompt_family(launch: &Launch, domain: Domain, arguments: &[Argument]) -> Option<Arc<Family>> {
    let kernel = Kernel::of(launch);
    let family = kernel.ready_family(&kernel.key(launch, domain, arguments))?;
    (!family.general.entry.reports && !heat::compiles_within_launches()).then_some(family)
}

/// Whether [`prepare`] takes only a moment.
pub fn is_prompt(launch: &Launch, domain: Domain) -> bool {
    piece_counts(launch).iter().product::<usize>() <= PROMPT_PIECES
        && weft_cpu::in_jit_terms(launch, domain, |_, arguments| prompt_family(launch, domain, arguments).is_some())
            .unwrap_or(false)
}

/// Prepares a launch if it is prompt, and has only one grid.
pub fn prompt_grid(current: &Current, launch: &Launch, domain: Domain) -> Result<Option<Grid>> {
    weft_cpu::in_jit_terms(launch, domain, |_, arguments| {
        let Some(family) = prompt_family(launch, domain, arguments).filter(|_| piece_counts(launch) == [1; 3]) else {
            return Ok(None);
        };
        let mut only = None;
        let report = prepare_in(&family, current, launch, domain, arguments, |grid| only = Some(grid))?;
        Ok(only.filter(|_| report.is_none()))
    })?
}

/// Gives `add` each grid. They share the mailbox that is returned, if the kernel needs one.
pub fn prepare(current: &Current, launch: &Launch, domain: Domain, add: impl FnMut(Grid)) -> Result<Option<Report>> {
    weft_cpu::in_jit_terms(launch, domain, |_, arguments| {
        let family = Kernel::of(launch).family(current, launch, domain, arguments)?;
        prepare_in(&family, current, launch, domain, arguments, add)
    })?
}

fn prepare_in(
    family: &Arc<Family>,
    current: &Current,
    launch: &Launch,
    domain: Domain,
    arguments: &[Argument],
    add: impl FnMut(Grid),
) -> Result<Option<Report>> {
    let kernel = Kernel::of(launch);
    let inputs = Inputs::new(arguments, &family.general.usage, &|address| launch.context.allocation_around(address));
    let module = heat::choose(family, &inputs, launch.global_size)?;
    let program = &kernel.source.program;
    let report = module.entry.reports.then(|| Report::new(current, program.clone())).transpose()?;

    let (parameters, shared_bytes) = lay_out(launch, domain, &module, arguments);
    let most = current.gpu.shared_memory as u64;
    ensure!(shared_bytes <= most, OutOfResources, "aligned, its local memory takes {shared_bytes} bytes, of {most}");
    let header = Header {
        variables: program.variables_address(current)? as u64,
        mailbox: report.as_ref().map_or(0, Report::address) as u64,
        work_dim: launch.dimensions as u64,
        dimensions: Default::default(),
    };
    let model = Grid { module, groups: [0; 3], local_size: [0; 3], shared_bytes: shared_bytes as u32, parameters };
    cut(launch, header, model, add);
    Ok(report)
}

/// The parameters, but for their header, and the bytes of shared memory.
fn lay_out(launch: &Launch, domain: Domain, module: &Module, arguments: &[Argument]) -> (Parameters, u64) {
    let interface = &Kernel::of(launch).source.interface;
    let (mut parameters, mut shared_end): (Parameters, _) = (smallvec![0; interface.size], module.entry.local_bytes);
    for ((argument, given), &(_, offset)) in arguments.iter().zip(&launch.arguments).zip(&interface.arguments) {
        let bytes: &[u8] = match *argument {
            Argument::Bytes(bytes) => bytes,
            Argument::Image(image) => &[image.as_bytes(), array::handles(given, domain).as_bytes()].concat(),
            Argument::Pointer { address, .. } => &address.to_ne_bytes(),
            Argument::Local(size) => {
                // Its elements need no more alignment than their size.
                let alignment = (size as u64).clamp(POINTER_ALIGNMENT, LOCAL_ALIGNMENT).next_power_of_two();
                let start = shared_end.next_multiple_of(alignment);
                shared_end = start + size as u64;
                &start.to_ne_bytes()
            }
        };
        parameters[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    // A vector load may reach past the end of an array.
    (parameters, shared_end.next_multiple_of(POINTER_ALIGNMENT))
}

/// Gives `add` a copy of `model` for each piece of the range.
fn cut(launch: &Launch, mut header: Header, model: Grid, mut add: impl FnMut(Grid)) {
    let [across, down, deep] = piece_counts(launch);
    for (number, mut grid) in std::iter::repeat_n(model, across * down * deep).enumerate() {
        for (axis, index) in [number % across, number / across % down, number / across / down].into_iter().enumerate() {
            let (global, local) = (launch.global_size[axis], launch.local_size[axis]);
            let (first_group, groups, size) = piece(axis, global, local, index);
            grid.groups[axis] = groups as u32;
            grid.local_size[axis] = size as u32;
            header.dimensions[axis] = Dimension {
                offset: launch.offset[axis] as u64,
                global_size: global as u64,
                enqueued_local_size: local as u64,
                groups: global.div_ceil(local) as u64,
                first_group: first_group as u64,
            };
        }
        if let Some(Shape { blocks, threads }) = grid.module.entry.shape {
            (grid.groups, grid.local_size) = (blocks, threads);
        }
        grid.parameters[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        add(grid);
    }
}

#[test]
fn pieces_cover_a_dimension() {
    let pieces = |global, local| (0..pieces_along(1, global, local)).map(move |index| piece(1, global, local, index));
    assert!(pieces(12, 4).eq([(0, 3, 4)]));
    assert!(pieces(3, 4).eq([(0, 1, 3)]));
    assert!(pieces(2 * 65_535, 2).eq([(0, 65_535, 2)]));
    assert!(pieces(2 * 65_537 + 1, 2).eq([(0, 65_535, 2), (65_535, 2, 2), (65_537, 1, 1)]));
}
