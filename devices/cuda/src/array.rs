//! Images in the GPU's own tiled layout, which CUDA calls *arrays*. They have no address: kernels reach them through
//! handles, and copies by coordinates.
//!
//! An image of one dimension gains nothing from tiles, and one that is made from a buffer has that buffer's bytes. Both lie in
//! linear memory.

use crate::gpu::{Current, Gpu};
use crate::plan::{Plan, Site};
use crate::{background, cu, memory, transfer};
use opencl_sys::*;
use std::any::Any;
use std::mem::MaybeUninit;
use weft_builtins::{ImageHandles, Texture};
use weft_gpu::Rows;
use weft_ir::Geometry;
use weft_runtime::{Argument, Block, Domain, ImageKind, ImageLayout, Location, Result};

/// Each channel type, with its bytes, the driver's name for it, and whether kernels read it as integers.
const CHANNEL_TYPES: [(cl_channel_type, usize, u32, bool); 12] = [
    (CL_UNORM_INT8, 1, cu::AD_FORMAT_UNSIGNED_INT8, false),
    (CL_UNORM_INT16, 2, cu::AD_FORMAT_UNSIGNED_INT16, false),
    (CL_SNORM_INT8, 1, cu::AD_FORMAT_SIGNED_INT8, false),
    (CL_SNORM_INT16, 2, cu::AD_FORMAT_SIGNED_INT16, false),
    (CL_HALF_FLOAT, 2, cu::AD_FORMAT_HALF, false),
    (CL_FLOAT, 4, cu::AD_FORMAT_FLOAT, false),
    (CL_UNSIGNED_INT8, 1, cu::AD_FORMAT_UNSIGNED_INT8, true),
    (CL_UNSIGNED_INT16, 2, cu::AD_FORMAT_UNSIGNED_INT16, true),
    (CL_UNSIGNED_INT32, 4, cu::AD_FORMAT_UNSIGNED_INT32, true),
    (CL_SIGNED_INT8, 1, cu::AD_FORMAT_SIGNED_INT8, true),
    (CL_SIGNED_INT16, 2, cu::AD_FORMAT_SIGNED_INT16, true),
    (CL_SIGNED_INT32, 4, cu::AD_FORMAT_SIGNED_INT32, true),
];

pub struct Array {
    gpu: &'static Gpu,
    handle: cu::Array,
    layout: ImageLayout,
    geometry: Geometry,
    surface: Option<u64>,
    textures: [Option<u64>; Texture::ALL.len()],
}

impl Array {
    /// Gives nothing for an image that belongs in linear memory.
    pub fn new(current: &Current, layout: &ImageLayout) -> Result<Option<Self>> {
        let [width, height, depth] = layout.extent;
        let (geometry, depth, flags) = match layout.kind {
            ImageKind::Plane => (Geometry::Plane, 0, 0),
            ImageKind::PlaneArray => (Geometry::PlaneArray, depth, cu::ARRAY3D_LAYERED),
            ImageKind::Volume => (Geometry::Volume, depth, 0),
            ImageKind::Line | ImageKind::LineBuffer | ImageKind::LineArray => return Ok(None),
        };
        // A context may have images that only its other devices can use. They are still copied here.
        let known = CHANNEL_TYPES.into_iter().find(|row| row.0 == layout.format.channel_type());
        let Some((_, bytes, format, has_integers)) = known else { return Ok(None) };
        let channels = (layout.format.pixel_size() / bytes) as u32;
        if !channels.is_power_of_two() {
            return Ok(None);
        }
        let flags = flags | cu::ARRAY3D_SURFACE_LDST;
        let shape = cu::ArrayShape { extent: [width, height, depth], format, channels, flags };
        // SAFETY: the context is current.
        let create = || Ok(cu::get(|array| unsafe { cu::cuArray3DCreate_v2(array, &shape) })?);
        let handle = memory::making_room(current.gpu, create)?;
        let mut this =
            Self { gpu: current.gpu, handle, layout: layout.clone(), geometry, surface: None, textures: [None; _] };

        let resource = cu::Resource { kind: cu::RESOURCE_TYPE_ARRAY, array: handle, ..Default::default() };
        // SAFETY: the context is current, and the array is live.
        this.surface = Some(cu::get(|surface| unsafe { cu::cuSurfObjectCreate(surface, &resource) })?);
        for kind in Texture::ALL.into_iter().filter(|&kind| kind == Texture::Nearest || !has_integers) {
            let sampling = sampling(kind, has_integers);
            // SAFETY: as above.
            let texture = cu::get(|texture| unsafe { cu::cuTexObjectCreate(texture, &resource, &sampling, 0) })?;
            this.textures[kind as usize] = Some(texture);
        }
        Ok(Some(this))
    }

    /// The array that some bytes lie in, and their offset in its linear layout.
    pub fn at(location: Location<'_>) -> Option<(&Self, usize)> {
        let Location::Block(block, offset) = location else { return None };
        Some(((block as &dyn Any).downcast_ref()?, offset))
    }

    pub fn site(&self, offset: usize) -> Site {
        let [x, y, z] = self.layout.pixel_at(offset);
        Site::Array(self.handle, [x * self.layout.format.pixel_size(), y, z])
    }

    fn on_host(&self, address: usize) -> Site {
        Site::Linear(Rows { address, strides: self.layout.strides() })
    }

    /// # Safety
    /// Nothing else uses either side meanwhile.
    unsafe fn copy_whole(&self, to: Site, from: Site) -> Result {
        let (current, mut plan) = (self.gpu.enter()?, Plan::default());
        plan.copy(to, from, self.layout.byte_extent());
        transfer::on_own_stream(&current, |stream| {
            // SAFETY: both sides are kept until the stream is idle.
            Ok(unsafe { plan.issue(&current, stream) }.map(|()| transfer::Left::Busy)?)
        })
    }
}

/// What a kernel is told of an image argument besides its descriptor.
pub fn handles(argument: &Argument, domain: Domain) -> ImageHandles {
    let Argument::Memory { memory, writable } = argument else { unreachable!("an image is a memory object") };
    Array::at(memory.locate(domain, 0)).map_or_else(ImageHandles::default, |(array, _)| {
        let textures = array.textures.map(Option::unwrap_or_default);
        ImageHandles::new(array.geometry, array.surface.unwrap_or_default(), textures, !writable)
    })
}

fn sampling(kind: Texture, has_integers: bool) -> cu::Sampling {
    let (addressing, filter, flags) = match kind {
        Texture::Nearest if has_integers => {
            (cu::TR_ADDRESS_MODE_CLAMP, cu::TR_FILTER_MODE_POINT, cu::TRSF_READ_AS_INTEGER)
        }
        Texture::Nearest => (cu::TR_ADDRESS_MODE_CLAMP, cu::TR_FILTER_MODE_POINT, 0),
        Texture::LinearToEdge => (cu::TR_ADDRESS_MODE_CLAMP, cu::TR_FILTER_MODE_LINEAR, 0),
        Texture::LinearToBorder => (cu::TR_ADDRESS_MODE_BORDER, cu::TR_FILTER_MODE_LINEAR, 0),
        Texture::LinearRepeating => {
            (cu::TR_ADDRESS_MODE_WRAP, cu::TR_FILTER_MODE_LINEAR, cu::TRSF_NORMALIZED_COORDINATES)
        }
    };
    cu::Sampling { addressing: [addressing; 3], filter, flags, ..Default::default() }
}

impl Block for Array {
    fn address(&self) -> usize {
        0
    }

    fn upload(&self, _offset: usize, from: &[MaybeUninit<u8>]) -> Result {
        // SAFETY: both are borrowed until the copy has ended.
        unsafe { self.copy_whole(self.site(0), self.on_host(from.as_ptr() as usize)) }
    }

    fn download(&self, _offset: usize, to: &mut [MaybeUninit<u8>]) -> Result {
        // SAFETY: both are borrowed until the copy has ended.
        unsafe { self.copy_whole(self.on_host(to.as_mut_ptr() as usize), self.site(0)) }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let Self { handle, surface, textures, .. } = *self;
        // SAFETY: commands keep their images until they have ended.
        background::dispose(self.gpu, move || unsafe {
            textures.into_iter().flatten().try_for_each(|texture| cu::cuTexObjectDestroy(texture))?;
            surface.map_or(Ok(()), |surface| cu::cuSurfObjectDestroy(surface))?;
            cu::cuArrayDestroy(handle)
        });
    }
}
