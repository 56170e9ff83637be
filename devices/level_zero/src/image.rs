//! Images, their formats, and samplers.

use crate::gpu::Gpu;
use crate::plan::{Plan, Site};
use crate::ze::{self, *};
use opencl_sys::*;
use std::mem::MaybeUninit;
use weft_gpu::Rows;
use weft_runtime::{Block, ImageFormat, ImageKind, ImageLayout, Result, SamplerMode, error};

/// Each channel type, with the bytes of a channel.
const TYPES: [(cl_channel_type, u32, usize); 12] = [
    (CL_UNORM_INT8, IMAGE_FORMAT_TYPE_UNORM, 1),
    (CL_UNORM_INT16, IMAGE_FORMAT_TYPE_UNORM, 2),
    (CL_SNORM_INT8, IMAGE_FORMAT_TYPE_SNORM, 1),
    (CL_SNORM_INT16, IMAGE_FORMAT_TYPE_SNORM, 2),
    (CL_UNSIGNED_INT8, IMAGE_FORMAT_TYPE_UINT, 1),
    (CL_UNSIGNED_INT16, IMAGE_FORMAT_TYPE_UINT, 2),
    (CL_UNSIGNED_INT32, IMAGE_FORMAT_TYPE_UINT, 4),
    (CL_SIGNED_INT8, IMAGE_FORMAT_TYPE_SINT, 1),
    (CL_SIGNED_INT16, IMAGE_FORMAT_TYPE_SINT, 2),
    (CL_SIGNED_INT32, IMAGE_FORMAT_TYPE_SINT, 4),
    (CL_HALF_FLOAT, IMAGE_FORMAT_TYPE_FLOAT, 2),
    (CL_FLOAT, IMAGE_FORMAT_TYPE_FLOAT, 4),
];

const ONE_CHANNEL: [u32; 3] = [IMAGE_FORMAT_LAYOUT_8, IMAGE_FORMAT_LAYOUT_16, IMAGE_FORMAT_LAYOUT_32];
const TWO_CHANNELS: [u32; 3] = [IMAGE_FORMAT_LAYOUT_8_8, IMAGE_FORMAT_LAYOUT_16_16, IMAGE_FORMAT_LAYOUT_32_32];
const FOUR_CHANNELS: [u32; 3] =
    [IMAGE_FORMAT_LAYOUT_8_8_8_8, IMAGE_FORMAT_LAYOUT_16_16_16_16, IMAGE_FORMAT_LAYOUT_32_32_32_32];

/// Each order, with its swizzles, and its layouts for channels of 1, 2 and 4 bytes.
const ORDERS: [(cl_channel_order, [u32; 4], &[u32]); 4] = {
    use ze::{IMAGE_FORMAT_SWIZZLE_0 as ZERO, IMAGE_FORMAT_SWIZZLE_1 as ONE};
    use ze::{IMAGE_FORMAT_SWIZZLE_A as A, IMAGE_FORMAT_SWIZZLE_B as B};
    use ze::{IMAGE_FORMAT_SWIZZLE_G as G, IMAGE_FORMAT_SWIZZLE_R as R};
    [
        (CL_RGBA, [R, G, B, A], &FOUR_CHANNELS),
        (CL_R, [R, ZERO, ZERO, ONE], &ONE_CHANNEL),
        (CL_RG, [R, G, ZERO, ONE], &TWO_CHANNELS),
        (CL_BGRA, [B, G, R, A], &[IMAGE_FORMAT_LAYOUT_8_8_8_8]),
    ]
};

fn formats() -> impl Iterator<Item = (ImageFormat, ze::ImageFormat)> {
    ORDERS.into_iter().flat_map(|(order, [x, y, z, w], layouts)| {
        TYPES.into_iter().filter_map(move |(channel_type, r#type, bytes)| {
            let layout = *layouts.get(bytes.ilog2() as usize)?;
            Some((ImageFormat::new(order, channel_type).ok()?, ze::ImageFormat { layout, r#type, x, y, z, w }))
        })
    })
}

fn describe(kind: ImageKind, format: ze::ImageFormat, extent: [usize; 3]) -> ImageDesc {
    let [width, second, third] = extent.map(|extent| extent as u32);
    let (r#type, height, depth, array_levels) = match kind {
        ImageKind::Line => (IMAGE_TYPE_1D, 1, 1, 0),
        ImageKind::LineBuffer => (IMAGE_TYPE_BUFFER, 1, 1, 0),
        ImageKind::LineArray => (IMAGE_TYPE_1DARRAY, 1, 1, second),
        ImageKind::Plane => (IMAGE_TYPE_2D, second, 1, 0),
        ImageKind::PlaneArray => (IMAGE_TYPE_2DARRAY, second, 1, third),
        ImageKind::Volume => (IMAGE_TYPE_3D, second, third, 0),
    };
    let (flags, width) = (IMAGE_FLAG_KERNEL_WRITE, width.into());
    ImageDesc { flags, r#type, format, width, height, depth, array_levels, ..Default::default() }
}

pub fn supported_formats(device: Device) -> Vec<ImageFormat> {
    let is_supported = |format| {
        let desc = describe(ImageKind::Plane, format, [1; 3]);
        // SAFETY: the handle is the driver's.
        let properties = ze::get(|properties| unsafe { zeImageGetProperties(device, &desc, properties) });
        properties.is_ok_and(|properties| properties.sampler_filter_flags != 0)
    };
    formats().filter(|&(_, format)| is_supported(format)).map(|(format, _)| format).collect()
}

/// Whether the driver makes 1D buffer images as the specification has them. Intel's states a size for them, but either
/// refuses them or wants a pointer to back them, and then makes a plain 1D image of that.
pub fn has_buffer_images(context: Context, device: Device) -> bool {
    formats().next().is_some_and(|(_, format)| {
        let desc = describe(ImageKind::LineBuffer, format, [1; 3]);
        // SAFETY: the handles are the driver's.
        ze::get(|image| unsafe { zeImageCreate(context, device, &desc, image) }).map(Owned).is_ok()
    })
}

/// An image in the device's own tiling, addressed as if it were laid out as `layout` says.
pub struct Image {
    gpu: &'static Gpu,
    pub handle: Owned<ze::Image>,
    layout: ImageLayout,
}

impl Image {
    pub fn new(gpu: &'static Gpu, layout: &ImageLayout) -> Result<Self> {
        let unknown = || error!(ImageFormatNotSupported, "{:x?} is not supported", layout.format);
        let (_, format) = formats().find(|&(format, _)| format == layout.format).ok_or_else(unknown)?;
        let kind = match layout.kind {
            ImageKind::LineBuffer if !gpu.properties.has_buffer_images => ImageKind::Line,
            kind => kind,
        };
        let desc = describe(kind, format, layout.extent);
        // SAFETY: the handles are the driver's.
        let handle = ze::get(|image| unsafe { zeImageCreate(gpu.context, gpu.handle, &desc, image) })?;
        Ok(Self { gpu, handle: Owned(handle), layout: layout.clone() })
    }

    /// The pixel at an offset of the layout.
    pub fn site(&self, offset: usize) -> Site {
        let (origin, pixel_size) = (self.layout.pixel_at(offset), self.layout.format.pixel_size());
        Site::Pixels(Pixels { image: self.handle.0, origin, pixel_size })
    }

    fn on_host(&self, address: usize) -> Site {
        Site::Rows(Rows { address, strides: self.layout.strides() })
    }
}

impl Block for Image {
    fn address(&self) -> usize {
        0
    }

    fn upload(&self, _: usize, from: &[MaybeUninit<u8>]) -> Result {
        Plan::transfer(self.gpu, self.site(0), self.on_host(from.as_ptr() as usize), self.layout.byte_extent())
    }

    fn download(&self, _: usize, to: &mut [MaybeUninit<u8>]) -> Result {
        Plan::transfer(self.gpu, self.on_host(to.as_mut_ptr() as usize), self.site(0), self.layout.byte_extent())
    }
}

/// A corner of a box in an image.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub image: ze::Image,
    origin: [usize; 3],
    pixel_size: usize,
}

impl Pixels {
    pub fn region(&self, [bytes, rows, slices]: [usize; 3]) -> ImageRegion {
        let [origin_x, origin_y, origin_z] = self.origin.map(|coordinate| coordinate as u32);
        let [width, height, depth] = [bytes / self.pixel_size, rows, slices].map(|extent| extent as u32);
        ImageRegion { origin_x, origin_y, origin_z, width, height, depth }
    }
}

/// The device's one sampler with this mode.
pub fn sampler(gpu: &Gpu, mode: SamplerMode) -> Result<Sampler> {
    let mut samplers = gpu.samplers.lock();
    if let Some(&sampler) = samplers.get(&mode) {
        return Ok(sampler);
    }
    let address_mode = match mode.addressing {
        CL_ADDRESS_CLAMP_TO_EDGE => SAMPLER_ADDRESS_MODE_CLAMP,
        CL_ADDRESS_CLAMP => SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
        CL_ADDRESS_REPEAT => SAMPLER_ADDRESS_MODE_REPEAT,
        CL_ADDRESS_MIRRORED_REPEAT => SAMPLER_ADDRESS_MODE_MIRROR,
        _ => SAMPLER_ADDRESS_MODE_NONE,
    };
    let filter_mode =
        if mode.filter == CL_FILTER_LINEAR { SAMPLER_FILTER_MODE_LINEAR } else { SAMPLER_FILTER_MODE_NEAREST };
    let desc = SamplerDesc { address_mode, filter_mode, is_normalized: mode.normalized.into(), ..Default::default() };
    // SAFETY: the handles are the driver's.
    let sampler = ze::get(|sampler| unsafe { zeSamplerCreate(gpu.context, gpu.handle, &desc, sampler) })?;
    samplers.insert(mode, sampler);
    Ok(sampler)
}
