//! `cl_khr_command_buffer`, with mutable dispatch and several devices.

use super::prelude::*;
use super::{binding, nd_range, set_exec_info, sizes};

/// As in Khronos's `cl_ext.h`; `opencl-sys` has 0x1287.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: u64 = 0x12B7;

pub const UPDATABLE_FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

pub type CommandProperties<'call> = In<'call, cl_command_properties_khr>;

/// The value of a property that is a set of flags.
fn flags(properties: &Properties<u64>, name: u64, known: u64) -> Result<Option<u64>> {
    let value = properties.get(name);
    ensure!(value.unwrap_or(0) & !known == 0, InvalidValue, "{value:#x?} is not valid for property {name:#x}");
    Ok(value)
}

fn asserts_fixed_groups(properties: &Properties<u64>, name: u64) -> Result<bool> {
    Ok(flags(properties, name, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR)?.unwrap_or(0) != 0)
}

pub fn clCreateCommandBufferKHR(
    count: u32,
    queues: In<Handle<Queue>>,
    properties: In<u64>,
) -> Result<Arc<CommandBuffer>> {
    let (queues, asserts) =
        (queues.non_empty_objects(count, "queues")?, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR);
    let properties = Properties::new(properties, &[CL_COMMAND_BUFFER_FLAGS_KHR, asserts], Code::InvalidValue)?;
    let (mutable, device_side_sync) = (CL_COMMAND_BUFFER_MUTABLE_KHR, CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR);
    let known = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | mutable | device_side_sync;
    let flags = flags(&properties, CL_COMMAND_BUFFER_FLAGS_KHR, known)?.unwrap_or(0);
    let options = CommandBufferOptions {
        mutable: flags & mutable != 0,
        asserts_fixed_groups: asserts_fixed_groups(&properties, asserts)?,
        device_side_sync: flags & device_side_sync != 0,
        properties: properties.to_vec(),
    };
    CommandBuffer::new(queues, options)
}

pub fn clRemapCommandBufferKHR(
    buffer: Handle<CommandBuffer>,
    automatic: cl_bool,
    count: u32,
    queues: In<Handle<Queue>>,
    command_count: u32,
    commands: In<Handle<Dispatch>>,
    counterparts: Out<Handle<Dispatch>>,
) -> Result<Arc<CommandBuffer>> {
    let (buffer, queues) = (buffer.get()?, queues.non_empty_objects(count, "queues")?);
    ensure!(automatic == CL_FALSE, InvalidOperation, "the application must choose the queues for a remapping");
    counterparts.input().list(command_count, "handles_ret")?;
    let commands = commands.objects(command_count, "handles").map_err(|error| error.with_code(Code::InvalidValue))?;
    let are_its_own = commands.iter().all(|command| command.belongs_to(&buffer));
    ensure!(are_its_own, InvalidValue, "a command belongs to another command buffer");
    let copy = buffer.remap(queues)?;
    counterparts.write_handles(&Vec::from_iter(commands.iter().map(|command| copy.counterpart(command))));
    Ok(copy)
}

pub fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.retain()
}

pub fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.release()
}

pub fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.get()?.finalize()
}

pub fn clEnqueueCommandBufferKHR(
    count: u32,
    queues: Out<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    events: Events,
) -> Result {
    // A callback may release the buffer meanwhile.
    let (buffer, substitutes) = (buffer.owned()?, queues.input().objects(count, "queues")?);
    events.submit(CL_COMMAND_COMMAND_BUFFER_KHR, |how| buffer.enqueue(&substitutes, how))
}

/// The position of a command's queue in the buffer's list.
fn queue_index(buffer: &CommandBuffer, queue: Handle<Queue>) -> Result<usize> {
    let Some(queue) = queue.optional()? else {
        ensure!(buffer.queues.len() == 1, InvalidCommandQueue, "the command must name one of the buffer's queues");
        return Ok(0);
    };
    buffer.context().check_owns(&queue.context, "queue")?;
    let index = buffer.queues.iter().position(|listed| Arc::ptr_eq(listed, &queue));
    index.ok_or_else(|| error!(InvalidCommandQueue, "the command buffer was not made with this queue"))
}

/// Records a command that has no properties and cannot be updated.
pub fn record(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: CommandProperties,
    sync: SyncPoints,
    make: impl FnOnce(&Queue) -> Result<Command>,
) -> Result {
    record_with(buffer, queue, properties, sync, |buffer, at| buffer.record(make(&buffer.queues[at.queue])?, at))
}

fn record_with(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: CommandProperties,
    sync: SyncPoints,
    add: impl FnOnce(&CommandBuffer, Position) -> Result<u32>,
) -> Result {
    let buffer = buffer.get()?;
    let queue = queue_index(&buffer, queue)?;
    Properties::new(properties, &[], Code::InvalidValue)?;
    ensure!(sync.mutable.is_null(), InvalidValue, "only a kernel's command can be mutable");
    sync.sync_point.write(add(&buffer, Position { queue, after: sync.wait_list()? })?);
    Ok(())
}

pub fn clCommandBarrierWithWaitListKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: CommandProperties,
    sync: SyncPoints,
) -> Result {
    record_with(buffer, queue, properties, sync, CommandBuffer::record_barrier)
}

pub fn clCommandNDRangeKernelKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: CommandProperties,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    sync: SyncPoints,
) -> Result {
    let buffer = buffer.get()?;
    let (queue, kernel) = (queue_index(&buffer, queue)?, kernel.owned()?);
    let (fields, asserts) = (CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR);
    let properties = Properties::new(properties, &[fields, asserts], Code::InvalidValue)?;
    let updatable = flags(&properties, fields, UPDATABLE_FIELDS)?.unwrap_or(UPDATABLE_FIELDS);
    let fixed_groups = asserts_fixed_groups(&properties, asserts)? || buffer.options.asserts_fixed_groups;
    ensure!(
        !fixed_groups || !local.is_null(),
        InvalidValue,
        "the number of work-groups is asserted, with no local size"
    );
    let range = nd_range(dimensions, offset, global, local)?;
    let at = Position { queue, after: sync.wait_list()? };
    let (sync_point, dispatch) = buffer.record_launch(kernel, range, updatable, properties.to_vec(), at)?;
    sync.sync_point.write(sync_point);
    sync.mutable.write_handles(&[dispatch]);
    Ok(())
}

/// `cl_mutable_dispatch_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct DispatchConfig<'call> {
    command: Handle<'call, Dispatch>,
    argument_count: u32,
    pointer_count: u32,
    exec_info_count: u32,
    dimensions: u32,
    arguments: In<'call, Setting<'call>>,
    pointers: In<'call, Setting<'call>>,
    exec_infos: In<'call, Setting<'call>>,
    offset: In<'call, usize>,
    global: In<'call, usize>,
    local: In<'call, usize>,
}

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Setting<'call> {
    key: u32,
    size: usize,
    value: In<'call, c_void>,
}

impl DispatchConfig<'_> {
    fn apply(&self, dispatch: &Dispatch, DispatchState { bindings, range }: &mut DispatchState) -> Result {
        let changes = [
            (CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, !self.offset.is_null(), "global offset"),
            (CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, !self.global.is_null(), "global size"),
            (CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, !self.local.is_null(), "local size"),
            (CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, self.argument_count | self.pointer_count != 0, "arguments"),
            (CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, self.exec_info_count != 0, "execution settings"),
        ];
        for (field, changed, name) in changes {
            ensure!(!changed || dispatch.updatable & field != 0, InvalidOperation, "the {name} cannot be updated");
        }
        let (dimensions, kernel) = (range.dimensions, &dispatch.kernel);
        let same = [0, dimensions].contains(&(self.dimensions as usize));
        ensure!(same, InvalidOperation, "the command has {dimensions} dimensions, not {}", self.dimensions);
        range.offset = sizes(self.offset, dimensions, 0).unwrap_or(range.offset);
        range.global = sizes(self.global, dimensions, 1).unwrap_or(range.global);
        range.local = sizes(self.local, dimensions, 1).or(range.local);
        for &Setting { key, size, value } in self.arguments.list(self.argument_count, "arg_list")? {
            bindings.set(key, binding(kernel, key, size, value)?);
        }
        for &Setting { key, value, .. } in self.pointers.list(self.pointer_count, "arg_svm_list")? {
            bindings.set(key, kernel.pointer_binding(key, value.address())?);
        }
        let exec_infos = self.exec_infos.list(self.exec_info_count, "exec_info_list")?;
        exec_infos.iter().try_for_each(|info| set_exec_info(kernel, bindings, info.key, info.size, info.value))
    }
}

pub fn clUpdateMutableCommandsKHR(
    buffer: Handle<CommandBuffer>,
    count: u32,
    types: In<u32>,
    configs: Out<In<c_void>>,
) -> Result {
    let buffer = buffer.get()?;
    let mut update = buffer.update()?;
    for (&kind, config) in types.list(count, "config_types")?.iter().zip(configs.input().list(count, "configs")?) {
        ensure!(kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, InvalidValue, "{kind} is not a type of update");
        let config: DispatchConfig = config.cast().read("a config")?;
        let dispatch = config.command.get()?;
        config.apply(&dispatch, update.state_of(&dispatch)?)?;
    }
    update.commit()
}

pub fn clGetCommandBufferInfoKHR(handle: Handle<CommandBuffer>, name: u32, reply: Reply) -> Result {
    let buffer = handle.get()?;
    reply.give(match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => (buffer.queues.len() as u32).into(),
        CL_COMMAND_BUFFER_QUEUES_KHR => Answer::list(buffer.queues.iter().map(Handle::of)),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => handle.count()?.into(),
        CL_COMMAND_BUFFER_STATE_KHR => (buffer.state() as u32).into(),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => buffer.options.properties[..].into(),
        CL_COMMAND_BUFFER_CONTEXT_KHR => Handle::of(buffer.context()).into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clGetMutableCommandInfoKHR(command: Handle<Dispatch>, name: u32, reply: Reply) -> Result {
    let dispatch = command.get()?;
    let (buffer, range) = dispatch.buffer_and_range()?;
    reply.give(match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Handle::of(&buffer.queues[dispatch.queue]).into(),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Handle::of(&buffer).into(),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => dispatch.properties[..].into(),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => Handle::of(&dispatch.kernel).into(),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => (range.dimensions as u32).into(),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => range.offset[..range.dimensions].into(),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => range.global[..range.dimensions].into(),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => range.local.unwrap_or_default()[..range.dimensions].into(),
        _ => return Reply::unknown(name),
    })
}
