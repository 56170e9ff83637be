//! Compiling, loading and launching. A binary is the PTX itself, and a module has one function, whose handle is its own.

use crate::config::CONFIG;
use crate::device::{MOST_SHARED_BYTES, answer};
use crate::stream::{Work, enqueue};
use crate::{ASSEMBLER, Outcome, destroy, entry_points, handle_of, object, ptx};
use std::ffi::{CStr, CString, c_char, c_void};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use weft_cuda::cu::*;
use weft_test_gpu::journal;

/// What a function may have until it asks for more.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

struct Loaded {
    program: ptx::Program,
    most_shared_bytes: AtomicU32,
}

fn assemble(text: &CStr) {
    let mut command = Command::new(std::env::var_os(ASSEMBLER).expect("the assembler is named"));
    command.arg(format!("--gpu-name=sm_{}", CONFIG.capability)).args([
        "--opt-level=0",
        "--warning-as-error",
        "-o",
        "/dev/null",
        "-",
    ]);
    let mut child = command.stdin(Stdio::piped()).spawn().expect("ptxas starts");
    child.stdin.take().expect("it is piped").write_all(text.to_bytes()).expect("ptxas reads it all");
    assert!(child.wait().is_ok_and(|status| status.success()), "ptxas refused the kernel, which WEFT_DUMP=ptx shows");
}

/// # Safety
/// The function is live, and has been given its one parameter.
pub unsafe fn launch(
    &KernelNode { function, grid, block, shared_bytes, parameters, .. }: &KernelNode,
) -> Outcome<Work> {
    static LAUNCHES: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: the caller vouches for it.
    let loaded = unsafe { object::<Loaded>(function.0) };
    // SAFETY: as above.
    let parameters =
        unsafe { std::slice::from_raw_parts((*parameters).cast::<u8>(), loaded.program.parameter_bytes) }.to_vec();
    let fits = grid[1].max(grid[2]) <= u16::MAX.into()
        && block[2] <= 64
        && (1..=1024).contains(&block.iter().product::<u32>());
    let is_as_compiled = loaded.program.required_block.is_none_or(|required| required == block);
    assert!(fits && is_as_compiled && !grid.contains(&0), "{grid:?} blocks of {block:?} cannot be launched");
    assert!(shared_bytes <= loaded.most_shared_bytes.load(Relaxed), "it has too much shared memory");
    let (number, loaded) = (LAUNCHES.fetch_add(1, Relaxed) + 1, Arc::downgrade(&loaded));
    if number == CONFIG.refuse {
        return Err(ERROR_OUT_OF_MEMORY);
    }
    Ok(Arc::new(move || {
        let loaded = loaded.upgrade().expect("the module was unloaded ahead of a launch");
        if number == CONFIG.lose {
            Err(ERROR_LAUNCH_FAILED)
        } else {
            loaded.program.run(grid, block, shared_bytes, &parameters)
        }
    }))
}

entry_points! {
    in_context: cuLinkCreate_v2(_: u32, _: *const u32, _: *mut usize, state: &mut LinkState) {
        answer(state, LinkState(handle_of(OnceLock::<CString>::new())))
    }
    in_context: cuLinkAddData_v2(state: LinkState, _: u32, text: *const c_char, _: usize, _: *const c_char, _: u32, _: usize, _: usize) {
        assemble(object::<OnceLock<CString>>(state.0).get_or_init(|| CStr::from_ptr(text).into()));
        journal(format_args!("compile"));
        Ok(())
    }
    in_context: cuLinkComplete(state: LinkState, binary: &mut usize, size: &mut usize) {
        let state = object::<OnceLock<CString>>(state.0);
        *size = state.wait().as_bytes_with_nul().len();
        answer(binary, state.wait().as_ptr() as usize)
    }
    in_context: cuLinkDestroy(state: LinkState) { destroy::<OnceLock<CString>>(state.0) }
    in_context: cuModuleLoadData(module: &mut Module, binary: *const c_char) {
        let program = ptx::Program::parse(CStr::from_ptr(binary).to_str().expect("PTX is text"));
        answer(module, Module(handle_of(Loaded { program, most_shared_bytes: DEFAULT_SHARED_BYTES.into() })))
    }
    in_context: cuModuleUnload(module: Module) { destroy::<Loaded>(module.0) }
    in_context: cuModuleGetFunction(function: &mut Function, module: Module, name: *const c_char) {
        assert_eq!(CStr::from_ptr(name).to_str(), Ok(&*object::<Loaded>(module.0).program.name));
        answer(function, Function(module.0))
    }
    in_context: cuFuncSetAttribute(function: Function, attribute: u32, value: u32) {
        assert!(attribute == FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= MOST_SHARED_BYTES);
        object::<Loaded>(function.0).most_shared_bytes.store(value, Relaxed);
        Ok(())
    }
    in_context: cuLaunchKernelEx(config: &LaunchConfig, function: Function, parameters: *const *const c_void, extra: usize) {
        let LaunchConfig { grid, block, shared_bytes, stream, attribute_count, .. } = *config;
        let may_start_early = attribute_count > 0;
        assert!(!may_start_early || object::<Loaded>(function.0).program.may_start_early(), "it would race with the last grid");
        let context = Context::default();
        enqueue(stream, launch(&KernelNode { function, grid, block, shared_bytes, parameters, extra, kernel: 0, context })?)
    }
}
