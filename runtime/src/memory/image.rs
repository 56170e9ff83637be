//! The shapes of images, and their creation.

use super::{Memory, MemoryFlags, Storage};
use crate::{Context, ImageFormat, ImageLimits, Pointer, Result, bail, ensure};
use opencl_sys as cl;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum ImageKind {
    Line = cl::CL_MEM_OBJECT_IMAGE1D,
    LineBuffer = cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
    LineArray = cl::CL_MEM_OBJECT_IMAGE1D_ARRAY,
    Plane = cl::CL_MEM_OBJECT_IMAGE2D,
    PlaneArray = cl::CL_MEM_OBJECT_IMAGE2D_ARRAY,
    Volume = cl::CL_MEM_OBJECT_IMAGE3D,
}

impl ImageKind {
    pub const ALL: [Self; 6] =
        [Self::Line, Self::LineBuffer, Self::LineArray, Self::Plane, Self::PlaneArray, Self::Volume];

    pub fn from_code(code: cl::cl_mem_object_type) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| kind as u32 == code)
    }

    pub fn has_slices(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray | Self::Volume)
    }
}

/// An image as it lies in linear memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    pub kind: ImageKind,
    pub format: ImageFormat,
    /// The range of each coordinate. The layer of an array is the coordinate after the pixel's; unused ones have 1.
    pub extent: [usize; 3],
    pub row_pitch: usize,
    /// The bytes from one layer or slice to the next.
    pub slice_pitch: usize,
}

impl ImageLayout {
    /// The same pixels with other pitches, where zero means tightly packed.
    pub fn with_pitches(&self, row_pitch: usize, slice_pitch: usize) -> Result<Self> {
        let row = self.extent[0].saturating_mul(self.format.pixel_size());
        let row_pitch = if row_pitch == 0 { row } else { row_pitch };
        ensure!(row_pitch >= row, InvalidValue, "row pitch {row_pitch} is less than a row's {row} bytes");
        let slice = row_pitch.saturating_mul(if self.kind == ImageKind::LineArray { 1 } else { self.extent[1] });
        let slice_pitch = if slice_pitch == 0 || !self.kind.has_slices() { slice } else { slice_pitch };
        ensure!(slice_pitch >= slice, InvalidValue, "slice pitch {slice_pitch} is less than a slice's {slice} bytes");
        Ok(Self { row_pitch, slice_pitch, ..*self })
    }

    /// The bytes that a step in the second coordinate covers, and one in the third.
    pub fn strides(&self) -> [usize; 2] {
        match self.kind {
            ImageKind::LineArray => [self.slice_pitch, self.slice_pitch.saturating_mul(self.extent[1])],
            _ => [self.row_pitch, self.slice_pitch],
        }
    }

    /// The extent, with rows measured in bytes.
    pub fn byte_extent(&self) -> [usize; 3] {
        [self.extent[0] * self.format.pixel_size(), self.extent[1], self.extent[2]]
    }

    /// The coordinates of the pixel that is so many bytes from the first.
    pub fn pixel_at(&self, offset: usize) -> [usize; 3] {
        let [row, slice] = self.strides();
        [offset % slice % row / self.format.pixel_size(), offset % slice / row, offset / slice]
    }

    pub fn size(&self) -> usize {
        self.strides()[1].saturating_mul(self.extent[2])
    }

    /// The layout of an image that is made from one with this layout.
    fn viewed_as(&self, view: &Self) -> Result<Self> {
        let same_shape = [self.kind, view.kind] == [ImageKind::Plane; 2] && self.extent == view.extent;
        ensure!(same_shape, InvalidImageDescriptor, "only a 2D image of the same size can view an image");
        let orders = [self.format.order(), view.format.order()];
        let aliases =
            orders[0] == orders[1] || ALIASES.iter().any(|pair| orders.iter().all(|order| pair.contains(order)));
        let compatible = aliases && self.format.channel_type() == view.format.channel_type();
        ensure!(compatible, InvalidImageFormatDescriptor, "{:x?} cannot view {:x?}", view.format, self.format);
        Ok(Self { format: view.format, ..*self })
    }

    /// Checks that a device with these limits can use the image as `flags` allow.
    pub(crate) fn check_support(&self, limits: Option<&ImageLimits>, flags: MemoryFlags) -> Result {
        let Some(limits) = limits else { bail!(InvalidOperation, "the device does not support images") };
        let most = limits.max_extent(self.kind);
        let fits = self.extent.iter().zip(most).all(|(&extent, most)| extent <= most);
        ensure!(fits, InvalidImageSize, "an image of {:?} pixels exceeds the limit of {most:?}", self.extent);
        let supported = limits.formats(self.kind, flags).any(|format| format == self.format);
        ensure!(supported, ImageFormatNotSupported, "{:x?} is not supported with {flags:?}", self.format);
        Ok(())
    }
}

impl ImageLimits {
    /// The largest [`ImageLayout::extent`].
    pub fn max_extent(&self, kind: ImageKind) -> [usize; 3] {
        let ([width, height], layers) = (self.max_2d, self.max_layers);
        match kind {
            ImageKind::Line | ImageKind::Plane | ImageKind::PlaneArray => [width, height, layers],
            ImageKind::LineBuffer => [self.max_buffer_pixels, 1, 1],
            ImageKind::LineArray => [width, layers, 1],
            ImageKind::Volume => self.max_3d,
        }
    }

    /// The formats that an image with these flags can have.
    pub fn formats(&self, kind: ImageKind, flags: MemoryFlags) -> impl Iterator<Item = ImageFormat> {
        self.readable.iter().copied().filter(move |format| {
            (format.order() != cl::CL_DEPTH || matches!(kind, ImageKind::Plane | ImageKind::PlaneArray))
                && (!flags.kernels_write() || self.writable.contains(format))
        })
    }
}

/// What an image that is made from a buffer needs its start and its pitches to be multiples of. Both are powers of two.
pub struct ImageAlignments {
    pub start: usize,
    pub pitch: usize,
}

impl Context {
    pub fn image_limits(&self) -> impl Iterator<Item = &ImageLimits> {
        self.devices.iter().filter_map(|device| device.info().images.as_ref())
    }

    /// The alignments that suit all devices, and all kinds or formats where none is given.
    pub fn image_alignments(&self, kind: Option<ImageKind>, format: Option<ImageFormat>) -> ImageAlignments {
        const LARGEST_PIXEL: usize = 16;
        let unit = format.map_or(LARGEST_PIXEL, |format| 1 << format.pixel_size().trailing_zeros());
        let bytes = |pixels: fn(&ImageLimits) -> u32| self.image_limits().map(pixels).fold(1, u32::max) as usize * unit;
        match kind {
            // OpenCL lets this kind start anywhere, and it has only one row.
            Some(ImageKind::LineBuffer) => ImageAlignments { start: 1, pitch: 1 },
            _ => ImageAlignments {
                start: bytes(|limits| limits.base_alignment),
                pitch: bytes(|limits| limits.pitch_alignment),
            },
        }
    }
}

/// Orders that may view each other's pixels.
const ALIASES: [[cl::cl_channel_order; 2]; 5] = [
    [cl::CL_BGRA, cl::CL_sBGRA],
    [cl::CL_RGBA, cl::CL_sRGBA],
    [cl::CL_RGB, cl::CL_sRGB],
    [cl::CL_RGBx, cl::CL_sRGBx],
    [cl::CL_R, cl::CL_DEPTH],
];

impl Memory {
    /// Makes an image. The pitches of `request` are the application's: zero, or those of `host` or `parent`.
    pub fn new_image(
        context: &Arc<Context>,
        flags: MemoryFlags,
        request: &ImageLayout,
        host: Option<Pointer>,
        parent: Option<&Arc<Self>>,
        properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        flags.check_contents(parent.is_some())?;
        super::check_host_pointer(flags, host)?;
        if let Some(parent) = parent {
            let foreign = context.check_owns(&parent.context, "image's parent");
            foreign.map_err(|error| error.with_code(crate::Code::InvalidImageDescriptor))?;
            ensure!(parent.pipe.is_none(), InvalidImageDescriptor, "an image cannot be made from a pipe");
            let is_alike = flags.is_immutable() || !parent.flags.is_immutable();
            ensure!(is_alike, InvalidValue, "an image of an immutable object must be immutable too");
        }
        let flags = parent.map_or(Ok(flags), |parent| flags.within(parent.flags))?;
        ensure!(!request.extent.contains(&0), InvalidImageDescriptor, "the image has a size of {:?}", request.extent);
        let support = context.devices.iter().map(|device| request.check_support(device.info().images.as_ref(), flags));
        support.reduce(Result::or).unwrap_or(Ok(()))?;

        let (row_pitch, slice_pitch) = (request.row_pitch, request.slice_pitch);
        let pitched = row_pitch != 0 || (slice_pitch != 0 && request.kind.has_slices());
        ensure!(!pitched || host.is_some() || parent.is_some(), InvalidImageDescriptor, "pitches need a host pointer");
        let given = request.with_pitches(row_pitch, slice_pitch);
        let given = given.map_err(|error| error.with_code(crate::Code::InvalidImageDescriptor))?;
        if let Some(buffer) = parent.filter(|parent| parent.is_buffer()) {
            buffer.check_can_hold(&given)?;
        }
        let whole = given.row_pitch % given.format.pixel_size() == 0 && given.slice_pitch % given.row_pitch == 0;
        ensure!(whole, InvalidImageDescriptor, "pitches {row_pitch} and {slice_pitch} split pixels or rows");

        if let Some(parent) = parent {
            let layout = parent.image.as_ref().map_or(Ok(given.clone()), |own| own.viewed_as(&given))?;
            return Ok(parent.view(flags, 0, layout.size(), Some(layout), properties));
        }
        ensure!(given.kind != ImageKind::LineBuffer, InvalidImageDescriptor, "a 1D buffer image needs a buffer");
        let borrowed = host.filter(|_| flags.contains(MemoryFlags::USE_HOST_PTR));
        let layout = if borrowed.is_some() { given.clone() } else { given.with_pitches(0, 0)? };
        context.check_allocation_size(layout.size()).map_err(|error| error.with_code(crate::Code::InvalidImageSize))?;
        let storage = Storage::new(context, layout.size(), Some(&layout), borrowed)?;
        let (extent, strides) = (layout.byte_extent(), layout.strides());
        let image = Self::root(context, flags, layout.size(), storage, Some(layout), properties);
        if let Some(host) = host.filter(|_| borrowed.is_none()) {
            image.initialize(host, given.strides(), strides, extent)?;
        }
        Ok(image)
    }

    /// Checks that an image can be made from this buffer.
    fn check_can_hold(&self, image: &ImageLayout) -> Result {
        let is_offered = |extension| self.context.any_device(|info| info.has_extension(extension));
        match image.kind {
            ImageKind::LineBuffer => {}
            ImageKind::Plane => {
                let offered = is_offered("cl_khr_image2d_from_buffer");
                ensure!(offered, InvalidOperation, "no device can make a 2D image from a buffer");
            }
            _ => {
                let offered = is_offered("cl_ext_image_from_buffer");
                ensure!(offered, InvalidImageDescriptor, "no device can make this type of image from a buffer");
            }
        }
        let ImageAlignments { start, pitch } = self.context.image_alignments(Some(image.kind), Some(image.format));
        for (name, bytes, unit) in [
            ("row pitch", image.row_pitch, pitch),
            ("slice pitch", image.slice_pitch, pitch),
            ("host pointer", self.host_pointer().unwrap_or(0), start),
        ] {
            ensure!(bytes % unit == 0, InvalidImageFormatDescriptor, "{name} {bytes:#x} is not a multiple of {unit}");
        }
        let (needed, size) = (image.size(), self.size);
        ensure!(needed <= size, InvalidImageSize, "the image needs {needed} bytes and the buffer has {size}");
        Ok(())
    }
}
