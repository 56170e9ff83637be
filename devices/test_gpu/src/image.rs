//! Images, whose rows are padded so that they are not like the host's, and samplers.

use crate::commands::Rows;
use crate::device::Device;
use crate::handle::Handle;
use crate::memory::Allocation;
use opencl_sys::*;
use weft_jit::builtins::{self, ImageDescriptor, ImageShape};
use weft_level_zero::ze::{self, *};

pub struct Image {
    pub descriptor: ImageDescriptor,
    pub is_buffer: bool,
    /// The layer of an array is the coordinate after the pixel's.
    extent: [usize; 3],
    pixel_size: usize,
    strides: [usize; 2],
    memory: Allocation,
}

/// Its bits, as a kernel takes them.
pub struct Sampler(pub u32);

/// The format in the JIT's terms, and the bytes of a pixel.
fn translate(format: ze::ImageFormat) -> Option<(builtins::ImageFormat, usize)> {
    let (channels, bytes) = match format.layout {
        IMAGE_FORMAT_LAYOUT_8 => (1, 1),
        IMAGE_FORMAT_LAYOUT_16 => (1, 2),
        IMAGE_FORMAT_LAYOUT_32 => (1, 4),
        IMAGE_FORMAT_LAYOUT_8_8 => (2, 1),
        IMAGE_FORMAT_LAYOUT_16_16 => (2, 2),
        IMAGE_FORMAT_LAYOUT_32_32 => (2, 4),
        IMAGE_FORMAT_LAYOUT_8_8_8_8 => (4, 1),
        IMAGE_FORMAT_LAYOUT_16_16_16_16 => (4, 2),
        IMAGE_FORMAT_LAYOUT_32_32_32_32 => (4, 4),
        _ => return None,
    };
    let order = match (channels, &[format.x, format.y, format.z, format.w].map(|swizzle| b"rgba01x"[swizzle as usize]))
    {
        (1, b"r001") => CL_R,
        (2, b"rg01") => CL_RG,
        (4, b"rgba") => CL_RGBA,
        (4, b"bgra") => CL_BGRA,
        _ => return None,
    };
    let by_size = match format.r#type {
        IMAGE_FORMAT_TYPE_UINT => [CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32],
        IMAGE_FORMAT_TYPE_SINT => [CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32],
        IMAGE_FORMAT_TYPE_UNORM => [CL_UNORM_INT8, CL_UNORM_INT16, 0],
        IMAGE_FORMAT_TYPE_SNORM => [CL_SNORM_INT8, CL_SNORM_INT16, 0],
        _ => [0, CL_HALF_FLOAT, CL_FLOAT],
    };
    let format = builtins::ImageFormat { order, channel_type: by_size[bytes / 2] };
    builtins::image_formats().any(|known| known == format).then_some((format, channels * bytes))
}

impl Image {
    fn new(device: &Handle<Device>, desc: &ImageDesc) -> Result<Self, u32> {
        let (format, pixel_size) = translate(desc.format).ok_or(RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT)?;
        let (width, levels) = (desc.width as u32, desc.array_levels);
        let ([height, depth, layers], extent) = match desc.r#type {
            IMAGE_TYPE_1D | IMAGE_TYPE_BUFFER => ([1; 3], [width, 1, 1]),
            IMAGE_TYPE_1DARRAY => ([1, 1, levels], [width, levels, 1]),
            IMAGE_TYPE_2D => ([desc.height, 1, 1], [width, desc.height, 1]),
            IMAGE_TYPE_2DARRAY => ([desc.height, 1, levels], [width, desc.height, levels]),
            _ => ([desc.height, desc.depth, 1], [width, desc.height, desc.depth]),
        };
        let extent = extent.map(|extent| extent as usize);
        let row = (extent[0] * pixel_size).next_multiple_of(16) + 16;
        let strides = [row, row * extent[1]];
        let memory =
            Allocation::new(device.number[0], MEMORY_TYPE_DEVICE, Some(device.share()), strides[1] * extent[2], 128)?;
        let (row_pitch, slice_pitch) = (row as u64, row as u64 * u64::from(height));
        let shape = ImageShape { width, height, depth, layers, row_pitch, slice_pitch };
        let descriptor = ImageDescriptor::new(memory.range.start as u64, format, shape).expect("the format is known");
        Ok(Self { descriptor, is_buffer: desc.r#type == IMAGE_TYPE_BUFFER, extent, pixel_size, strides, memory })
    }

    /// Where a region is, and its extent in bytes, rows and slices.
    pub fn locate(&self, region: &ImageRegion) -> (Rows, [usize; 3]) {
        let origin = [region.origin_x, region.origin_y, region.origin_z].map(|coordinate| coordinate as usize);
        let size = [region.width, region.height, region.depth].map(|extent| extent as usize);
        let inside = (0..3).all(|axis| size[axis] > 0 && origin[axis] + size[axis] <= self.extent[axis]);
        assert!(inside, "{size:?} pixels at {origin:?} are not within {:?}", self.extent);
        let whole = Rows { address: self.memory.range.start, strides: self.strides };
        let address = whole.at([origin[0] * self.pixel_size, origin[1], origin[2]]);
        (Rows { address, ..whole }, [size[0] * self.pixel_size, size[1], size[2]])
    }
}

pub extern "C" fn properties(_: Handle<Device>, desc: &ImageDesc, properties: &mut ImageProperties) -> u32 {
    let filters = IMAGE_SAMPLER_FILTER_FLAG_POINT | IMAGE_SAMPLER_FILTER_FLAG_LINEAR;
    properties.sampler_filter_flags = translate(desc.format).map_or(0, |_| filters);
    RESULT_SUCCESS
}

pub extern "C" fn create(_: ze::Context, device: Handle<Device>, desc: &ImageDesc, image: &mut Handle<Image>) -> u32 {
    assert!(device.config.rich, "the device has no images");
    if device.config.intel && desc.r#type == IMAGE_TYPE_BUFFER {
        return RESULT_ERROR_INVALID_ARGUMENT;
    }
    Image::new(&device, desc).map_or_else(std::convert::identity, |made| image.create(made))
}

pub extern "C" fn create_sampler(
    _: ze::Context,
    _: Handle<Device>,
    desc: &SamplerDesc,
    sampler: &mut Handle<Sampler>,
) -> u32 {
    let modes =
        [CL_ADDRESS_NONE, CL_ADDRESS_REPEAT, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_MIRRORED_REPEAT];
    let filter = [CL_FILTER_NEAREST, CL_FILTER_LINEAR][desc.filter_mode as usize];
    sampler.create(Sampler(builtins::sampler_bits(desc.is_normalized != 0, modes[desc.address_mode as usize], filter)))
}
