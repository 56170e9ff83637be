//! What a kernel knows of an image and of a sampler. `library/image.h` reads the same bytes.

use bytemuck::{Pod, Zeroable};
use opencl_sys::*;
use std::mem::offset_of;
use std::ops::Range;
use weft_ir::Geometry;

/// OpenCL's `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

/// An image's extent in texels, with 1 for what it lacks, and its pitches in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    /// The array size.
    pub layers: u32,
    pub row_pitch: u64,
    /// From one slice of a 3D image, or one layer of an array (1D too), to the next.
    pub slice_pitch: u64,
}

/// The bytes of an image argument.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct ImageDescriptor {
    address: u64,
    row_pitch: u64,
    slice_pitch: u64,
    size: [u32; 4],
    /// SPIR-V's numbers for the order and the channel type.
    format: [u8; 2],
    texel_bytes: u8,
    encoding: u8,
    /// Whether a texel's offset may overflow an `i32`.
    huge: u8,
    padding: [u8; 3],
    /// For red, green, blue and alpha: the first bit in the texel, and the number of bits, or 0 if it is absent.
    start: [u8; 4],
    bits: [u8; 4],
}

/// The ways in which a GPU's texture hardware reads an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texture {
    Nearest,
    LinearToEdge,
    LinearToBorder,
    /// The only one that takes normalized coordinates.
    LinearRepeating,
}

/// On a GPU, the bytes that follow an image's descriptor. They are zeros if it lies in linear memory.
/// `library/image_texture.cl` reads them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ImageHandles {
    surface: u64,
    textures: [u64; Texture::ALL.len()],
    are_valid: u8,
    geometry: u8,
    /// Whether the kernel cannot write the image, and so may use the textures.
    is_read_only: u8,
    padding: [u8; 5],
}

impl Texture {
    pub const ALL: [Self; 4] = [Self::Nearest, Self::LinearToEdge, Self::LinearToBorder, Self::LinearRepeating];
}

impl ImageHandles {
    /// The bytes that a kernel should be specialized on.
    pub const SPECIALIZED: Range<usize> = offset_of!(Self, are_valid)..offset_of!(Self, padding);

    /// An image of integers needs only its [`Texture::Nearest`].
    pub fn new(geometry: Geometry, surface: u64, textures: [u64; Texture::ALL.len()], is_read_only: bool) -> Self {
        Self {
            surface,
            textures,
            are_valid: 1,
            geometry: geometry as u8,
            is_read_only: is_read_only.into(),
            padding: [0; 5],
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    UnsignedNormalized,
    SignedNormalized,
    Unsigned,
    Signed,
    Float,
    Srgb,
}

const PLAIN_TYPES: [(cl_channel_type, Encoding, u8); 12] = [
    (CL_UNORM_INT8, Encoding::UnsignedNormalized, 8),
    (CL_UNORM_INT16, Encoding::UnsignedNormalized, 16),
    (CL_SNORM_INT8, Encoding::SignedNormalized, 8),
    (CL_SNORM_INT16, Encoding::SignedNormalized, 16),
    (CL_UNSIGNED_INT8, Encoding::Unsigned, 8),
    (CL_UNSIGNED_INT16, Encoding::Unsigned, 16),
    (CL_UNSIGNED_INT32, Encoding::Unsigned, 32),
    (CL_SIGNED_INT8, Encoding::Signed, 8),
    (CL_SIGNED_INT16, Encoding::Signed, 16),
    (CL_SIGNED_INT32, Encoding::Signed, 32),
    (CL_HALF_FLOAT, Encoding::Float, 16),
    (CL_FLOAT, Encoding::Float, 32),
];

const ANY: &[cl_channel_type] = &[];
const BYTES: &[cl_channel_type] = &[CL_UNORM_INT8, CL_SNORM_INT8, CL_UNSIGNED_INT8, CL_SIGNED_INT8];
const FRACTIONS: &[cl_channel_type] =
    &[CL_UNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT8, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];

/// Each order, with the channel that holds red, green, blue and alpha (counted from 1), and the types that it takes.
const ORDERS: [(cl_channel_order, [u8; 4], &[cl_channel_type]); 12] = [
    (CL_RGBA, [1, 2, 3, 4], ANY),
    (CL_R, [1, 0, 0, 0], ANY),
    (CL_RG, [1, 2, 0, 0], ANY),
    (CL_A, [0, 0, 0, 1], ANY),
    (CL_BGRA, [3, 2, 1, 4], BYTES),
    (CL_ARGB, [2, 3, 4, 1], BYTES),
    (CL_ABGR, [4, 3, 2, 1], BYTES),
    (CL_INTENSITY, [1, 1, 1, 1], FRACTIONS),
    (CL_LUMINANCE, [1, 1, 1, 0], FRACTIONS),
    (CL_DEPTH, [1, 0, 0, 0], &[CL_UNORM_INT16, CL_FLOAT]),
    (CL_sRGBA, [1, 2, 3, 4], &[CL_UNORM_INT8]),
    (CL_sBGRA, [3, 2, 1, 4], &[CL_UNORM_INT8]),
];

/// Where a format keeps its components.
#[derive(Clone, Copy)]
struct Layout {
    encoding: Encoding,
    start: [u8; 4],
    bits: [u8; 4],
}

fn layouts() -> impl Iterator<Item = (ImageFormat, Layout)> {
    ORDERS.into_iter().flat_map(|(order, channels, types)| {
        let taken = PLAIN_TYPES.into_iter().filter(move |(ty, ..)| types == ANY || types.contains(ty));
        taken.map(move |(channel_type, encoding, width)| {
            let encoding = if order == CL_sRGBA || order == CL_sBGRA { Encoding::Srgb } else { encoding };
            let start = channels.map(|channel| channel.saturating_sub(1) * width);
            let bits = channels.map(|channel| channel.min(1) * width);
            (ImageFormat { order, channel_type }, Layout { encoding, start, bits })
        })
    })
}

/// The formats that kernels can read and write, in every kind of image but for `CL_DEPTH`, which OpenCL keeps to
/// 2D images and their arrays.
pub fn image_formats() -> impl Iterator<Item = ImageFormat> {
    layouts().map(|(format, _)| format)
}

impl ImageDescriptor {
    /// The bytes that a kernel should be specialized on. They depend on the format, and not on the size or place
    /// of any image under 2 GiB. The library is right without them, but many times larger and slower.
    pub const SPECIALIZED: Range<usize> = offset_of!(Self, format)..size_of::<Self>();

    /// Describes the texels at `address`, unless the format is not one of [`image_formats`].
    pub fn new(address: u64, format: ImageFormat, shape: ImageShape) -> Option<Self> {
        let (_, Layout { encoding, start, bits }) = layouts().find(|&(known, _)| known == format)?;
        let texel_bytes = start.iter().zip(bits).map(|(start, bits)| (start + bits) / 8).max()?;
        let ImageShape { width, height, depth, layers, row_pitch, slice_pitch } = shape;
        let image = Self {
            address,
            row_pitch,
            slice_pitch,
            size: [width, height, depth, layers],
            format: [(format.order - CL_R) as u8, (format.channel_type - CL_SNORM_INT8) as u8],
            texel_bytes,
            encoding: encoding as u8,
            huge: 0,
            padding: [0; 3],
            start,
            bits,
        };
        Some(Self { huge: (image.extent() > i32::MAX as u64).into(), ..image })
    }

    /// The bytes from the first texel to the end of the last.
    pub fn extent(&self) -> u64 {
        let ([width, height, depth, layers], texel) = (self.size, u64::from(self.texel_bytes));
        let steps = [(width, texel), (height, self.row_pitch), (depth.max(layers), self.slice_pitch)];
        steps
            .iter()
            .fold(texel, |bytes, &(count, pitch)| bytes.saturating_add(pitch.saturating_mul((count.max(1) - 1).into())))
    }

    /// The addresses of those bytes.
    pub fn memory(&self) -> Range<usize> {
        self.address as usize..self.address.saturating_add(self.extent()) as usize
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

/// A sampler argument: the same bits as OpenCL C's `CLK_*` constants. A kernel should be specialized on them.
pub fn sampler_bits(normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> u32 {
    let filter = if filter == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
    u32::from(normalized) | (addressing.wrapping_sub(CL_ADDRESS_NONE) & 7) << 1 | filter
}
