//! Launches of kernels and of native functions.

use super::prelude::*;

/// A value for each dimension, with `rest` for those that are not used, unless the pointer is null.
#[inline]
pub fn sizes(values: In<usize>, dimensions: usize, rest: usize) -> Option<[usize; 3]> {
    values.slice(dimensions).map(|given| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest)))
}

#[inline]
pub fn nd_range(dimensions: u32, offset: In<usize>, global: In<usize>, local: In<usize>) -> Result<NdRange> {
    ensure!((1..=3).contains(&dimensions), InvalidWorkDimension, "a range cannot have {dimensions} dimensions");
    let dimensions = dimensions as usize;
    Ok(NdRange {
        dimensions,
        offset: sizes(offset, dimensions, 0).unwrap_or_default(),
        global: sizes(global, dimensions, 1).unwrap_or_default(),
        local: sizes(local, dimensions, 1),
    })
}

pub fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    events: Events,
) -> Result {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    let command = kernel.launch(&queue, &kernel.bindings(), &nd_range(dimensions, offset, global, local)?)?;
    events.enqueue(&queue, CL_COMMAND_NDRANGE_KERNEL, command)
}

pub fn clEnqueueTask(queue: Handle<Queue>, kernel: Handle<Kernel>, events: Events) -> Result {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    let command = kernel.launch(&queue, &kernel.bindings(), &range)?;
    events.enqueue(&queue, CL_COMMAND_TASK, command)
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> Result {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    let range = nd_range(dimensions, offset, global, In::default())?;
    let Command::Launch(launch) = kernel.launch(&queue, &kernel.bindings(), &range)? else {
        bail!(InvalidGlobalWorkSize, "the global size {:?} is empty", range.global);
    };
    suggested.required("suggested_local_work_size")?;
    suggested.write_each(launch.local_size.into_iter().take(range.dimensions));
    Ok(())
}

pub fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Callback<unsafe extern "C" fn(*mut c_void)>,
    block: Out<c_void>,
    size: usize,
    count: u32,
    objects: In<Handle<Memory>>,
    places: Out<In<c_void>>,
    events: Events,
) -> Result {
    let (queue, function) = (queue.get()?, function.required()?);
    ensure!(queue.device.info().native_kernels, InvalidOperation, "the device does not run native kernels");
    ensure!(block.is_null() == (size == 0), InvalidValue, "args is {:#x} with a size of {size}", block.address());
    let bytes = block.input().cast::<u8>().slice(size).unwrap_or_default().to_vec();
    let (places, memory) = (places.input().list(count, "args_mem_loc")?, objects.objects(count, "mem_list")?);
    let mut patches = Vec::new();
    for (place, object) in places.iter().zip(&memory) {
        Region::of_buffer(&queue, object, 0, 0)?;
        let offset = place.address().wrapping_sub(block.address());
        ensure!(offset < size && size - offset >= size_of::<usize>(), InvalidValue, "args_mem_loc points outside args");
        patches.push((offset, object.clone()));
    }
    let function = move |domain| {
        // The copy is aligned as `malloc` would align it.
        let mut copy = vec![0u128; size.div_ceil(size_of::<u128>())];
        let own: &mut [u8] = bytemuck::cast_slice_mut(&mut copy);
        own[..size].copy_from_slice(&bytes);
        for (offset, object) in &patches {
            own[*offset..][..size_of::<usize>()].copy_from_slice(&object.locate(domain, 0).address().to_ne_bytes());
        }
        function.call(if size == 0 { std::ptr::null_mut() } else { own.as_mut_ptr().cast() });
    };
    events.enqueue(&queue, CL_COMMAND_NATIVE_KERNEL, Command::Native { function: Arc::new(function), memory })
}
