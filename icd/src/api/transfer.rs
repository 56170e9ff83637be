//! Reads, writes, copies and fills of buffers and images. Those that a command buffer can hold come in pairs.

use super::prelude::*;
use super::{CommandProperties, record};

fn bytes(queue: &Queue, buffer: Handle<Memory>, offset: usize, size: usize) -> Result<Region> {
    Region::of_buffer(queue, &*buffer.get()?, offset, size)
}

fn whole(queue: &Queue, buffer: Handle<Memory>) -> Result<Region> {
    bytes(queue, buffer, 0, buffer.get()?.size)
}

fn rectangle(within: Region, origin: In<usize>, extent: In<usize>, pitches: [usize; 2]) -> Result<Region> {
    within.rectangle(origin.triple("an origin")?, extent.triple("region")?, pitches)
}

pub fn pixels(queue: &Queue, image: Handle<Memory>, origin: In<usize>, extent: In<usize>) -> Result<Region> {
    Region::of_image(queue, &*image.get()?, origin.triple("an origin")?, extent.triple("region")?)
}

fn pixels_and_bytes(
    queue: &Queue,
    image: Handle<Memory>,
    origin: In<usize>,
    extent: In<usize>,
    buffer: Handle<Memory>,
    offset: usize,
) -> Result<(Region, Region)> {
    let (pixels, buffer) = (pixels(queue, image, origin, extent)?, buffer.get()?);
    let same = image.get()?.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
    ensure!(!same, InvalidMemObject, "the image was made from the buffer");
    let bytes = pixels.packed_in(queue, &buffer, offset)?;
    Ok((pixels, bytes))
}

/// A box in the host's memory, whose size is not known.
fn host_rectangle(host: Pointer, origin: In<usize>, extent: In<usize>, pitches: [usize; 2]) -> Result<Region> {
    rectangle(Region::of_pointer(host, isize::MAX as usize), origin, extent, pitches)
}

/// The host's side of a read or write of an image, whose region has been checked.
fn host_pixels(host: Pointer, image: Handle<Memory>, extent: In<usize>, [row, slice]: [usize; 2]) -> Result<Region> {
    let layout = ImageLayout { extent: extent.triple("region")?, ..*image.get()?.as_image()? };
    Ok(Region::of_pixels(host, &layout.with_pitches(row, slice)?))
}

fn read(object: Region, host: Region) -> Result<Command> {
    Command::copy(object.for_host(true, false)?, host)
}

fn write(object: Region, host: Region) -> Result<Command> {
    Command::copy(host, object.for_host(false, true)?)
}

pub fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Out<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let command = read(bytes(&queue, buffer, offset, size)?, Region::of_pointer(host.required("ptr")?, size))?;
    events.run(&queue, CL_COMMAND_READ_BUFFER, command, blocking)
}

pub fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    host_origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Out<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let object = rectangle(whole(&queue, buffer)?, origin, extent, [row, slice])?;
    let host = host_rectangle(host.required("ptr")?, host_origin, extent, [host_row, host_slice])?;
    events.run(&queue, CL_COMMAND_READ_BUFFER_RECT, read(object, host)?, blocking)
}

pub fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host: Out<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let object = pixels(&queue, image, origin, extent)?;
    let host = host_pixels(host.required("ptr")?, image, extent, [row, slice])?;
    events.run(&queue, CL_COMMAND_READ_IMAGE, read(object, host)?, blocking)
}

pub fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: In<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let command = write(bytes(&queue, buffer, offset, size)?, Region::of_pointer(host.required("ptr")?, size))?;
    events.run(&queue, CL_COMMAND_WRITE_BUFFER, command, blocking)
}

pub fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    host_origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: In<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let object = rectangle(whole(&queue, buffer)?, origin, extent, [row, slice])?;
    let host = host_rectangle(host.required("ptr")?, host_origin, extent, [host_row, host_slice])?;
    events.run(&queue, CL_COMMAND_WRITE_BUFFER_RECT, write(object, host)?, blocking)
}

pub fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host: In<c_void>,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let object = pixels(&queue, image, origin, extent)?;
    let host = host_pixels(host.required("ptr")?, image, extent, [row, slice])?;
    events.run(&queue, CL_COMMAND_WRITE_IMAGE, write(object, host)?, blocking)
}

/// Defines a transfer's two entry points, which have the same parameters: one enqueues it, and one records it.
macro_rules! enqueue_and_record {
    ($make:ident($($name:ident: $type:ty),*), $command_type:ident, $enqueue:ident, $record:ident) => {
        pub fn $enqueue(queue: Handle<Queue>, $($name: $type,)* events: Events) -> Result {
            let queue = queue.get()?;
            events.enqueue(&queue, $command_type, $make(&queue, $($name),*)?)
        }

        pub fn $record(
            buffer: Handle<CommandBuffer>,
            queue: Handle<Queue>,
            properties: CommandProperties,
            $($name: $type,)*
            sync: SyncPoints,
        ) -> Result {
            record(buffer, queue, properties, sync, |queue| $make(queue, $($name),*))
        }
    };
}

fn copy_buffer(
    queue: &Queue,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
) -> Result<Command> {
    let (from, to) = (bytes(queue, from, from_offset, size)?, bytes(queue, to, to_offset, size)?);
    Command::copy(from, to)
}

enqueue_and_record! {
    copy_buffer(from: Handle<Memory>, to: Handle<Memory>, from_offset: usize, to_offset: usize, size: usize),
    CL_COMMAND_COPY_BUFFER, clEnqueueCopyBuffer, clCommandCopyBufferKHR
}

fn copy_rectangle(
    queue: &Queue,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: In<usize>,
    to_origin: In<usize>,
    extent: In<usize>,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
) -> Result<Command> {
    let source = rectangle(whole(queue, from)?, from_origin, extent, [from_row, from_slice])?;
    let target = rectangle(whole(queue, to)?, to_origin, extent, [to_row, to_slice])?;
    let comparable = from.raw() != to.raw() || from_row == to_row || from_slice == to_slice;
    ensure!(comparable, InvalidValue, "a copy within one buffer cannot change both pitches");
    Command::copy(source, target)
}

enqueue_and_record! {
    copy_rectangle(from: Handle<Memory>, to: Handle<Memory>, from_origin: In<usize>, to_origin: In<usize>,
        extent: In<usize>, from_row: usize, from_slice: usize, to_row: usize, to_slice: usize),
    CL_COMMAND_COPY_BUFFER_RECT, clEnqueueCopyBufferRect, clCommandCopyBufferRectKHR
}

fn fill_buffer(
    queue: &Queue,
    buffer: Handle<Memory>,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Command> {
    Command::fill(bytes(queue, buffer, offset, size)?, pattern.bytes(pattern_size, "pattern")?)
}

enqueue_and_record! {
    fill_buffer(buffer: Handle<Memory>, pattern: In<c_void>, pattern_size: usize, offset: usize, size: usize),
    CL_COMMAND_FILL_BUFFER, clEnqueueFillBuffer, clCommandFillBufferKHR
}

fn copy_image(
    queue: &Queue,
    from: Handle<Memory>,
    to: Handle<Memory>,
    from_origin: In<usize>,
    to_origin: In<usize>,
    extent: In<usize>,
) -> Result<Command> {
    let (source, target) = (from.get()?.as_image()?.format, to.get()?.as_image()?.format);
    ensure!(source == target, ImageFormatMismatch, "{source:x?} cannot be copied to {target:x?}");
    Command::copy(pixels(queue, from, from_origin, extent)?, pixels(queue, to, to_origin, extent)?)
}

enqueue_and_record! {
    copy_image(from: Handle<Memory>, to: Handle<Memory>, from_origin: In<usize>, to_origin: In<usize>,
        extent: In<usize>),
    CL_COMMAND_COPY_IMAGE, clEnqueueCopyImage, clCommandCopyImageKHR
}

fn copy_image_to_buffer(
    queue: &Queue,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: In<usize>,
    extent: In<usize>,
    offset: usize,
) -> Result<Command> {
    let (image, buffer) = pixels_and_bytes(queue, image, origin, extent, buffer, offset)?;
    Command::copy(image, buffer)
}

enqueue_and_record! {
    copy_image_to_buffer(image: Handle<Memory>, buffer: Handle<Memory>, origin: In<usize>, extent: In<usize>,
        offset: usize),
    CL_COMMAND_COPY_IMAGE_TO_BUFFER, clEnqueueCopyImageToBuffer, clCommandCopyImageToBufferKHR
}

fn copy_buffer_to_image(
    queue: &Queue,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: In<usize>,
    extent: In<usize>,
) -> Result<Command> {
    let (image, buffer) = pixels_and_bytes(queue, image, origin, extent, buffer, offset)?;
    Command::copy(buffer, image)
}

enqueue_and_record! {
    copy_buffer_to_image(buffer: Handle<Memory>, image: Handle<Memory>, offset: usize, origin: In<usize>,
        extent: In<usize>),
    CL_COMMAND_COPY_BUFFER_TO_IMAGE, clEnqueueCopyBufferToImage, clCommandCopyBufferToImageKHR
}

fn fill_image(
    queue: &Queue,
    image: Handle<Memory>,
    color: In<c_void>,
    origin: In<usize>,
    extent: In<usize>,
) -> Result<Command> {
    let region = pixels(queue, image, origin, extent)?;
    let color = match image.get()?.as_image()?.format.order() {
        CL_DEPTH => [color.cast().read("fill_color")?; 4],
        _ => color.cast().read("fill_color")?,
    };
    Command::fill_image(region, color)
}

enqueue_and_record! {
    fill_image(image: Handle<Memory>, color: In<c_void>, origin: In<usize>, extent: In<usize>),
    CL_COMMAND_FILL_IMAGE, clEnqueueFillImage, clCommandFillImageKHR
}
