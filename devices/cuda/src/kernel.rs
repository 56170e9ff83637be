//! Kernels, and the way from a launch to the code that runs it.
//!
//! Launches that agree on a [`Key`] are a [`Family`], whose general code is compiled at the first of them. Knowing the
//! local size, the driver fits that code's registers to it, so any kernel takes work-groups of any size. A family that
//! gets [hot](crate::heat) is also specialized on its arguments.

use crate::array;
use crate::gpu::{Current, Gpu};
use crate::heat::{self, Agreement, Heat};
use crate::info::MAX_LOCAL_SIZES;
use crate::launch::{MAX_GROUPS, MAX_PIECES, pieces_along};
use crate::module::Module;
use crate::program::Shared;
use smallvec::SmallVec;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use weft_builtins::{ImageDescriptor, ImageHandles};
use weft_gpu::Memo;
use weft_ir::Func;
use weft_jit::Argument;
use weft_opt::Known;
use weft_pipeline::Optimized;
use weft_ptx::{Class, Interface, MAX_GROUP_SIZE, POINTER_ALIGNMENT, Request, WARP};
use weft_runtime::{DeviceKernel, Domain, KernelFacts, Launch, Lock, NdRange, Result, ensure};
use weft_spirv::ArgumentKind;

/// After this many local sizes, a new one shares code that takes any.
const MAX_SIZES: usize = 8;
/// The work-group that Weft picks for a range that fills the device.
const USUAL_GROUP_SIZE: usize = 256;
/// With fewer threads for each multiprocessor, they cannot hide each other's waits.
const BUSY_THREADS: u32 = 480;

pub struct Kernel {
    pub source: Arc<Source>,
    facts: KernelFacts,
    sizes: Lock<Vec<[u32; 3]>>,
    families: Memo<Key, Family>,
}

/// What every variant of a kernel is made from.
pub struct Source {
    pub program: Arc<Shared>,
    pub entry: Func,
    pub interface: Interface,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    class: Class,
    /// The formats and the storage of the images, and the bits of the samplers.
    formats: SmallVec<[u8; 32]>,
}

pub struct Family {
    source: Arc<Source>,
    class: Class,
    known: Known,
    pub general: Arc<Module>,
    pub heat: Heat,
}

impl Kernel {
    pub fn new(program: Arc<Shared>, entry: Func, interface: Interface) -> Self {
        let bytes = program.lowered.variable_bytes(entry);
        let facts = KernelFacts {
            max_work_group_size: MAX_GROUP_SIZE as usize,
            preferred_size_multiple: WARP as usize,
            local_memory: bytes.local as usize,
            private_memory: bytes.private as usize,
            spill_memory: 0,
        };
        let source = Arc::new(Source { program, entry, interface });
        Self { source, facts, sizes: Lock::default(), families: Memo::default() }
    }

    pub fn of(launch: &Launch) -> &Self {
        (&*launch.kernel as &dyn Any).downcast_ref().expect("a launch has the kernel of its queue's device")
    }

    pub fn key(&self, launch: &Launch, domain: Domain, arguments: &[Argument]) -> Key {
        let Launch { offset, global_size: global, local_size: local, .. } = *launch;
        let is_uniform = (0..3).all(|axis| global[axis] % local[axis] == 0);
        let is_small =
            |axis: usize| global[axis] <= i32::MAX as usize && global[axis] / local[axis] <= MAX_GROUPS[axis];
        let is_misaligned = |argument: &Argument| matches!(argument, Argument::Pointer { address, .. } if address % POINTER_ALIGNMENT as usize != 0);
        let class = Class {
            local_size: Some(local.map(|size| size as u32)).filter(|&size| is_uniform && self.gets_own_code(size)),
            is_plain: is_uniform && offset == [0; 3] && (0..3).all(is_small),
            has_aligned_pointers: !arguments.iter().any(is_misaligned),
            ..Class::default()
        };
        let mut formats = SmallVec::new();
        self.each_format(launch, domain, arguments, |_, _, bytes| formats.extend_from_slice(bytes));
        Key { class, formats }
    }

    fn gets_own_code(&self, size: [u32; 3]) -> bool {
        let mut sizes = self.sizes.lock();
        if !sizes.contains(&size) && sizes.len() < MAX_SIZES {
            sizes.push(size);
        }
        sizes.contains(&size)
    }

    /// Visits each image's format and storage, and each sampler: its argument, its offset there, and its bytes.
    fn each_format(
        &self,
        launch: &Launch,
        domain: Domain,
        arguments: &[Argument],
        mut visit: impl FnMut(u32, usize, &[u8]),
    ) {
        const FORMAT: Range<usize> = ImageDescriptor::SPECIALIZED;
        const STORAGE: Range<usize> = ImageHandles::SPECIALIZED;
        for (index, declared) in arguments.iter().zip(&self.source.interface.arguments).enumerate() {
            match declared {
                (Argument::Image(image), _) => {
                    let handles = array::handles(&launch.arguments[index], domain);
                    visit(index as u32, FORMAT.start, &image.as_bytes()[FORMAT]);
                    visit(index as u32, size_of::<ImageDescriptor>() + STORAGE.start, &handles.as_bytes()[STORAGE]);
                }
                (&Argument::Bytes(bits), (ArgumentKind::Sampler, _)) => visit(index as u32, 0, bits),
                _ => {}
            }
        }
    }

    pub fn ready_family(&self, key: &Key) -> Option<Arc<Family>> {
        self.families.ready(key)
    }

    /// Compiles its general code if there is none yet.
    pub fn family(
        &self,
        current: &Current,
        launch: &Launch,
        domain: Domain,
        arguments: &[Argument],
    ) -> Result<Arc<Family>> {
        let key = &self.key(launch, domain, arguments);
        let make = || {
            let (source, class, mut known) = (self.source.clone(), key.class, Known::default());
            class.tell(&source.interface, &mut known);
            self.each_format(launch, domain, arguments, |index, offset, bytes| known.set_bytes(index, offset, bytes));
            let general = Arc::new(source.compile(current, class, source.optimized(known.clone()))?);
            source.program.variables_address(current)?;
            Ok(Family { source, class, known, general, heat: Heat::default() })
        };
        // It may have failed for lack of memory.
        let get = || self.families.get(key.clone(), make).inspect_err(|_| self.families.forget(key));
        self.ready_family(key).map_or_else(get, Ok)
    }
}

impl Source {
    fn optimized(&self, known: Known) -> Optimized {
        Optimized::new(self.program.lowered.clone(), self.entry, known)
    }

    fn compile(&self, current: &Current, class: Class, kernel: Optimized) -> Result<Module> {
        let Gpu { capability, multiprocessors, .. } = *current.gpu;
        // Tests have small ranges, and are to meet the code that large ones get.
        let least_threads = if heat::compiles_within_launches() { 0 } else { BUSY_THREADS * multiprocessors };
        let (interface, variables) = (&self.interface, &self.program.variables);
        Module::new(current, &kernel, Request { capability, least_threads, interface, variables, class })
    }
}

impl Family {
    /// Code for the launches of which more is known.
    pub fn specialize(&self, agreed: &Agreement) -> Result<Module> {
        let sizes = agreed.global_size.zip(self.class.local_size).filter(|_| self.class.is_plain);
        let groups = sizes.map(|(global, local)| [0, 1, 2].map(|axis| global[axis] as u32 / local[axis]));
        let class = Class { groups, has_small_objects: agreed.has_small_objects, ..self.class };
        let mut known = self.known.clone();
        class.tell(&self.source.interface, &mut known);
        agreed.arguments.tell(&mut known);
        known.set_hot();
        self.source.compile(&self.source.program.gpu.enter()?, class, self.source.optimized(known).uncached())
    }
}

impl DeviceKernel for Kernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }

    fn sub_group_size(&self, _local_size: [usize; 3]) -> usize {
        self.source.interface.sub_group_size as usize
    }

    fn choose_local_size(&self, range: &NdRange) -> [usize; 3] {
        choose_local_size(range.global, self.source.program.gpu.multiprocessors as usize)
    }

    fn check_range(&self, &NdRange { global, .. }: &NdRange, local: [usize; 3]) -> Result {
        let pieces = (0..3).map(|axis| pieces_along(axis, global[axis], local[axis])).fold(1, usize::saturating_mul);
        ensure!(pieces <= MAX_PIECES, InvalidGlobalWorkSize, "{global:?} takes over {MAX_PIECES} grids of {local:?}");
        Ok(())
    }
}

/// Whole warps along the first dimension if they divide it, and small groups if there would be few.
fn choose_local_size(global: [usize; 3], multiprocessors: usize) -> [usize; 3] {
    let (warp, items) = (WARP as usize, global.into_iter().fold(1, usize::saturating_mul));
    let mut room = if items < multiprocessors * USUAL_GROUP_SIZE { 2 * warp } else { USUAL_GROUP_SIZE };
    std::array::from_fn(|axis| {
        let most = room.min(MAX_LOCAL_SIZES[axis]).min(global[axis]);
        let mut sizes = (1..=most / warp).rev().map(|warps| warps * warp).chain((1..=most).rev());
        let size = sizes.find(|&size| global[axis].is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    })
}

#[test]
fn a_chosen_size_divides_the_range_and_fills_warps() {
    let chosen = |global| choose_local_size(global, 100);
    assert_eq!(chosen([1 << 20, 1, 1]), [256, 1, 1]);
    assert_eq!(chosen([1920, 1080, 1]), [192, 1, 1]);
    assert_eq!(chosen([1024, 1, 1]), [64, 1, 1]);
    assert_eq!(chosen([6, 1000, 1000]), [6, 40, 1]);
    assert_eq!(chosen([1, 1, 1 << 20]), [1, 1, 64]);
    assert_eq!(chosen([0, 1_000_003, 1]), [1, 1, 1]);
}
