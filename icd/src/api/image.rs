//! Images: creation, queries and maps.

use super::prelude::*;

fn image_kind(code: cl_mem_object_type) -> Result<ImageKind> {
    ImageKind::from_code(code).ok_or_else(|| error!(InvalidImageDescriptor, "{code:#x} is not a type of image"))
}

fn image_format(format: In<cl_image_format>) -> Result<ImageFormat> {
    let format = format.read("image_format").map_err(|error| error.with_code(Code::InvalidImageFormatDescriptor))?;
    ImageFormat::new(format.image_channel_order, format.image_channel_data_type)
}

/// The kind and the extent that a descriptor gives.
fn shape(description: &cl_image_desc) -> Result<(ImageKind, [usize; 3])> {
    let &cl_image_desc { image_width: width, image_height: height, image_array_size: layers, .. } = description;
    let plain = description.num_mip_levels == 0 && description.num_samples == 0;
    ensure!(plain, InvalidImageDescriptor, "mipmaps and multisampling are not supported");
    let kind = image_kind(description.image_type)?;
    let extent = match kind {
        ImageKind::Line | ImageKind::LineBuffer => [width, 1, 1],
        ImageKind::LineArray => [width, layers, 1],
        ImageKind::Plane => [width, height, 1],
        ImageKind::PlaneArray => [width, height, layers],
        ImageKind::Volume => [width, height, description.image_depth],
    };
    Ok((kind, extent))
}

fn create(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: u64,
    format: In<cl_image_format>,
    description: Result<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    let (context, flags) = (context.get()?, MemoryFlags::parse(flags)?);
    let properties = Properties::new(properties, &[], Code::InvalidProperty)?;
    let format = image_format(format)?;
    let invalid = |error: Error| error.with_code(Code::InvalidImageDescriptor);
    let description = description.map_err(invalid)?;
    let (kind, extent) = shape(&description)?;
    let (row_pitch, slice_pitch) = (description.image_row_pitch, description.image_slice_pitch);
    let request = ImageLayout { kind, format, extent, row_pitch, slice_pitch };
    // SAFETY: this field is a handle.
    let parent = unsafe { Handle::from_field(description.buffer) }.optional().map_err(invalid)?;
    Memory::new_image(&context, flags, &request, host.memory(), parent.as_ref(), properties.to_vec())
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    create(context, properties, flags, format, description.read("image_desc"), host)
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    clCreateImageWithProperties(context, In::default(), flags, format, description, host)
}

/// Makes an image for the calls of OpenCL 1.0, which have no descriptor to blame.
fn create_without_descriptor(
    context: Handle<Context>,
    flags: u64,
    format: In<cl_image_format>,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth, image_row_pitch, image_slice_pitch]: [usize; 5],
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    let description = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create(context, In::default(), flags, format, Ok(description), host).map_err(|error| match error.code() {
        Code::InvalidImageDescriptor => error.with_code(Code::InvalidImageSize),
        _ => error,
    })
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    create_without_descriptor(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1, row_pitch, 0], host)
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    let sizes = [width, height, depth, row_pitch, slice_pitch];
    create_without_descriptor(context, flags, format, CL_MEM_OBJECT_IMAGE3D, sizes, host)
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: u64,
    kind: cl_mem_object_type,
    room: u32,
    formats: Out<cl_image_format>,
    count: Out<u32>,
) -> Result {
    let (context, flags) = (context.get()?, MemoryFlags::parse(flags)?);
    let kind = image_kind(kind).map_err(|error| error.with_code(Code::InvalidValue))?;
    ensure!(room > 0 || formats.is_null(), InvalidValue, "the list has room for 0 formats");
    let mut supported = Vec::new();
    for format in context.image_limits().flat_map(|limits| limits.formats(kind, flags)) {
        if !supported.contains(&format) {
            supported.push(format);
        }
    }
    count.write(supported.len() as u32);
    formats.write_each(supported.into_iter().take(room as usize).map(|format| cl_image_format {
        image_channel_order: format.order(),
        image_channel_data_type: format.channel_type(),
    }));
    Ok(())
}

/// The coordinate of a kind of image that a query asks for the limit of, if the kind has that.
fn limited_axis(query: cl_image_requirements_info_ext, kind: ImageKind) -> Option<usize> {
    use ImageKind::{LineArray, Plane, PlaneArray, Volume};
    match (query, kind) {
        (CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT, _) => Some(0),
        (CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT, Plane | PlaneArray | Volume) => Some(1),
        (CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT, LineArray) => Some(1),
        (CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT, PlaneArray) => Some(2),
        (CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT, Volume) => Some(2),
        _ => None,
    }
}

/// The answers hold for every device of the context that has images, and for whatever the call leaves open.
pub fn clGetImageRequirementsInfoEXT(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    name: cl_image_requirements_info_ext,
    reply: Reply,
) -> Result {
    let context = context.get()?;
    ensure!(context.image_limits().next().is_some(), InvalidOperation, "no device supports images");
    Properties::new(properties, &[], Code::InvalidProperty).and(MemoryFlags::parse(flags))?;
    let format = (!format.is_null()).then(|| image_format(format)).transpose()?;
    let description = description.read("image_desc").ok();
    // A query for a limit may leave any field of the descriptor zero.
    if (CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT..=CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT).contains(&name) {
        let given = description.filter(|given| given.image_type != 0).as_ref().map(shape).transpose()?;
        let kinds = given.map_or(ImageKind::ALL.into(), |(kind, _)| vec![kind]);
        let axes = kinds.into_iter().filter_map(|kind| Some((kind, limited_axis(name, kind)?)));
        let limits = axes.flat_map(|(kind, axis)| context.image_limits().map(move |all| all.max_extent(kind)[axis]));
        let least = limits.min().ok_or_else(|| error!(InvalidImageDescriptor, "the type of image lacks that size"))?;
        return reply.give(u32::try_from(least).unwrap_or(u32::MAX).into());
    }
    let given = description.as_ref().map(shape).transpose()?;
    if let Some((_, extent)) = given {
        ensure!(!extent.contains(&0), InvalidImageDescriptor, "the image has a size of {extent:?}");
    }
    let alignments = context.image_alignments(given.map(|(kind, _)| kind), format);
    reply.give(match (name, format.zip(given).zip(description)) {
        (CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT, _) => alignments.start.into(),
        (CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT, _) => {
            alignments.pitch.into()
        }
        (CL_IMAGE_REQUIREMENTS_SIZE_EXT, Some(((format, (kind, extent)), description))) => {
            let packed = ImageLayout { kind, format, extent, row_pitch: 0, slice_pitch: 0 };
            let layout = packed.with_pitches(description.image_row_pitch, description.image_slice_pitch);
            layout.map_err(|error| error.with_code(Code::InvalidImageDescriptor))?.size().into()
        }
        (CL_IMAGE_REQUIREMENTS_SIZE_EXT, None) => bail!(InvalidValue, "the size needs a format and a descriptor"),
        _ => return Reply::unknown(name),
    })
}

fn slice_pitch(layout: &ImageLayout) -> usize {
    if layout.kind.has_slices() { layout.slice_pitch } else { 0 }
}

pub fn clGetImageInfo(image: Handle<Memory>, name: cl_image_info, reply: Reply) -> Result {
    use ImageKind::{LineArray, Plane, PlaneArray, Volume};
    let image = image.get()?;
    let layout = image.as_image()?;
    reply.give(match (name, layout.kind) {
        (CL_IMAGE_FORMAT, _) => Answer::list([layout.format.order(), layout.format.channel_type()]),
        (CL_IMAGE_ELEMENT_SIZE, _) => layout.format.pixel_size().into(),
        (CL_IMAGE_ROW_PITCH, _) => layout.row_pitch.into(),
        (CL_IMAGE_SLICE_PITCH, _) => slice_pitch(layout).into(),
        (CL_IMAGE_WIDTH, _) => layout.extent[0].into(),
        (CL_IMAGE_HEIGHT, Plane | PlaneArray | Volume) | (CL_IMAGE_ARRAY_SIZE, LineArray) => layout.extent[1].into(),
        (CL_IMAGE_DEPTH, Volume) | (CL_IMAGE_ARRAY_SIZE, PlaneArray) => layout.extent[2].into(),
        (CL_IMAGE_HEIGHT | CL_IMAGE_DEPTH | CL_IMAGE_ARRAY_SIZE, _) => 0usize.into(),
        (CL_IMAGE_BUFFER, _) => image.parent.as_ref().map_or(Handle::NULL, Handle::of).into(),
        (CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES, _) => 0u32.into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    extent: In<usize>,
    row_pitch: Out<usize>,
    slices: Out<usize>,
    events: Events,
) -> Result<Address> {
    let (queue, memory) = (queue.get()?, image.get()?);
    let (region, layout) = (super::pixels(&queue, image, origin, extent)?, memory.as_image()?);
    // Where both are wrong, the conformance tests expect to hear of the access and not of the pitch.
    let region = region.for_host(false, flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0)?;
    row_pitch.required("image_row_pitch")?;
    ensure!(!layout.kind.has_slices() || !slices.is_null(), InvalidValue, "image_slice_pitch is null");
    row_pitch.write(layout.row_pitch);
    slices.write(slice_pitch(layout));
    super::map(&queue, &memory, region, blocking, flags, events)
}
