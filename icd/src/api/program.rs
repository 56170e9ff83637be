//! Programs. Builds finish before they return, and call their callback on the way out.

use super::prelude::*;
use super::{ObjectCallback, object_call};

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: u32,
    strings: Out<In<c_char>>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    let (context, mut source) = (context.get()?, Vec::new());
    for (index, string) in strings.input().non_empty(count, "strings")?.iter().enumerate() {
        let text = match lengths.slice(count as usize).map_or(0, |lengths| lengths[index]) {
            0 => string.text(),
            length => string.cast().slice(length),
        };
        let text = text.ok_or_else(|| error!(InvalidValue, "string {index} is null"))?;
        // Applications often count the terminator in a length.
        source.extend_from_slice(&text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    }
    Ok(Program::from_source(&context, source))
}

pub fn clCreateProgramWithIL(context: Handle<Context>, il: In<c_void>, length: usize) -> Result<Arc<Program>> {
    Program::from_il(&*context.get()?, il.bytes(length, "il")?)
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    lengths: In<usize>,
    binaries: Out<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    let context = context.get()?;
    let devices = devices.non_empty(count, "device_list").and(devices.objects(count, "device_list"))?;
    devices.iter().try_for_each(|device| context.domain_of(device).map(drop))?;
    let decode = |(binary, &length): (&In<u8>, &usize)| match binary.slice(length) {
        None | Some([]) => bail!(InvalidValue, "a binary is null or empty"),
        Some(bytes) => Binary::decode(bytes),
    };
    let lengths = lengths.list(count, "lengths")?;
    let binaries: Vec<_> = binaries.input().list(count, "binaries")?.iter().zip(lengths).map(decode).collect();
    statuses.write_each(
        binaries.iter().map(|binary| binary.as_ref().map_or_else(|error| error.code() as _, |_| CL_SUCCESS)),
    );
    Ok(Program::from_binaries(&context, devices, binaries.into_iter().collect::<Result<_>>()?))
}

pub fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    _names: In<c_char>,
) -> Result<Arc<Program>> {
    let context = context.get()?;
    devices.objects(count, "device_list")?.iter().try_for_each(|device| context.domain_of(device).map(drop))?;
    bail!(InvalidValue, "no device has built-in kernels")
}

pub fn clRetainProgram(program: Handle<Program>) -> Result {
    program.retain()
}

pub fn clReleaseProgram(program: Handle<Program>) -> Result {
    program.release()
}

pub fn clSetProgramSpecializationConstant(program: Handle<Program>, id: u32, size: usize, value: In<c_void>) -> Result {
    program.get()?.specialize(id, value.bytes(size, "spec_value")?)
}

fn options_text(options: In<c_char>) -> String {
    String::from_utf8_lossy(options.text().unwrap_or_default()).into_owned()
}

/// Calls the application if a build has taken place, with or without success.
fn announce(program: Arc<Program>, result: Result, callback: ObjectCallback, data: Out<c_void>) -> Result {
    let failures = [Code::BuildProgramFailure, Code::CompileProgramFailure, Code::LinkProgramFailure];
    let result = result.map_err(|error| error.for_context(&program.context));
    if !callback.is_null() && result.as_ref().err().is_none_or(|error| failures.contains(&error.code())) {
        let call = object_call(Handle::of(&program), callback, data);
        callback::run(move || {
            call();
            drop(program);
        });
    }
    result
}

pub fn clBuildProgram(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    options: In<c_char>,
    callback: ObjectCallback,
    data: Out<c_void>,
) -> Result {
    let (program, devices) = (handle.get()?, devices.objects(count, "device_list")?);
    callback.check_data(data)?;
    announce(program.clone(), program.build(&devices, &options_text(options)), callback, data)
}

pub fn clCompileProgram(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    options: In<c_char>,
    header_count: u32,
    headers: In<Handle<Program>>,
    names: Out<In<c_char>>,
    callback: ObjectCallback,
    data: Out<c_void>,
) -> Result {
    let (program, devices) = (handle.get()?, devices.objects(count, "device_list")?);
    callback.check_data(data)?;
    let names = names.input().list(header_count, "header_include_names")?.iter().map(|&name| options_text(name));
    let headers: Vec<_> = names.zip(headers.objects(header_count, "input_headers")?).collect();
    announce(program.clone(), program.compile(&devices, &options_text(options), &headers), callback, data)
}

pub fn clLinkProgram(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    options: In<c_char>,
    input_count: u32,
    inputs: In<Handle<Program>>,
    callback: ObjectCallback,
    data: Out<c_void>,
) -> Result<AndStatus<Program>> {
    let (context, devices) = (context.get()?, devices.objects(count, "device_list")?);
    callback.check_data(data)?;
    let inputs = inputs.non_empty(input_count, "input_programs").and(inputs.objects(input_count, "input_programs"))?;
    let (program, result) = Program::link(&context, devices, &options_text(options), &inputs)?;
    Ok(AndStatus(Handle::new(program.clone()), announce(program, result, callback, data)))
}

pub fn clGetProgramInfo(handle: Handle<Program>, name: cl_program_info, reply: Reply) -> Result {
    let program = handle.get()?;
    let binaries =
        || program.builds().into_iter().map(|build| build.binary.map_or_else(Vec::new, |binary| binary.encode()));
    let answer = match name {
        CL_PROGRAM_REFERENCE_COUNT => handle.count()?.into(),
        CL_PROGRAM_CONTEXT => Handle::of(&program.context).into(),
        CL_PROGRAM_NUM_DEVICES => (program.devices.len() as u32).into(),
        CL_PROGRAM_DEVICES => Answer::list(program.devices.iter().map(Handle::of)),
        CL_PROGRAM_SOURCE => Answer::text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => program.il().unwrap_or_default().into(),
        CL_PROGRAM_BINARY_SIZES => Answer::list(binaries().map(|binary| binary.len())),
        CL_PROGRAM_BINARIES => {
            let count = program.devices.len();
            reply.announce(count * size_of::<Out<u8>>())?;
            let targets = reply.value.cast::<Out<u8>>().input().slice(count).unwrap_or_default();
            targets.iter().zip(binaries()).for_each(|(target, binary)| target.write_each(binary));
            return Ok(());
        }
        CL_PROGRAM_NUM_KERNELS => program.kernel_names()?.len().into(),
        CL_PROGRAM_KERNEL_NAMES => program.kernel_names()?.join(";").into(),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.kernel_names().map(|_| false)?.into()
        }
        _ => return Reply::unknown(name),
    };
    reply.give(answer)
}

pub fn clGetProgramBuildInfo(program: Handle<Program>, device: Handle<DeviceNode>, name: u32, reply: Reply) -> Result {
    let build = program.get()?.build_for(&*device.get()?)?;
    reply.give(match name {
        CL_PROGRAM_BUILD_STATUS => (build.status as i32).into(),
        CL_PROGRAM_BUILD_OPTIONS => build.options.into(),
        CL_PROGRAM_BUILD_LOG => build.log.into(),
        CL_PROGRAM_BINARY_TYPE => match build.binary.map(|binary| binary.kind) {
            None => CL_PROGRAM_BINARY_TYPE_NONE.into(),
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT.into(),
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY.into(),
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE.into(),
        },
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            build.executable.map_or(0, |built| built.variables_size()).into()
        }
        _ => return Reply::unknown(name),
    })
}
