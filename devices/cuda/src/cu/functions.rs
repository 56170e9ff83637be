//! The entry points, by the names that the library exports. All are in CUDA 12.1.

#![expect(non_snake_case, clippy::too_many_arguments, reason = "they are the header's")]

use super::*;
use std::ffi::{c_char, c_void};

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[expect(non_camel_case_types)]
        enum Index { $($name),* }

        /// Each with the sizes of its parameters.
        pub const FUNCTIONS: &[(&str, &[usize])] = &[$((stringify!($name), &[$(size_of::<$type>()),*])),*];

        $(
            /// # Safety
            /// As the driver's documentation says.
            #[inline]
            pub unsafe fn $name($($parameter: $type),*) -> Outcome {
                // SAFETY: the symbol of this name has this signature, and the caller vouches for the arguments.
                loader::call(Index::$name as usize, |address| unsafe {
                    std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> u32>(address)($($parameter),*)
                })
            }
        )*
    };
}

#[rustfmt::skip]
functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: &mut u32);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGet(device: &mut Device, ordinal: i32);
    cuDeviceGetName(name: *mut u8, length: i32, device: Device);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: Device);
    cuDeviceGetAttribute(value: &mut u32, attribute: u32, device: Device);
    cuDeviceTotalMem_v2(bytes: &mut usize, device: Device);
    cuDevicePrimaryCtxRetain(context: &mut Context, device: Device);
    cuCtxPushCurrent_v2(context: Context);
    cuCtxPopCurrent_v2(context: &mut Context);

    cuLinkCreate_v2(count: u32, options: *const u32, values: *mut usize, state: &mut LinkState);
    cuLinkAddData_v2(
        state: LinkState, kind: u32, data: *const c_char, size: usize, name: *const c_char, count: u32, options: usize,
        values: usize
    );
    cuLinkComplete(state: LinkState, binary: &mut usize, size: &mut usize);
    cuLinkDestroy(state: LinkState);
    cuModuleLoadData(module: &mut Module, binary: *const u8);
    cuModuleUnload(module: Module);
    cuModuleGetFunction(function: &mut Function, module: Module, name: *const c_char);
    cuFuncSetAttribute(function: Function, attribute: u32, value: u32);

    cuMemGetInfo_v2(free: &mut usize, total: &mut usize);
    cuMemAlloc_v2(address: &mut usize, size: usize);
    cuMemAllocManaged(address: &mut usize, size: usize, flags: u32);
    cuMemFree_v2(address: usize);
    cuMemHostAlloc(address: &mut usize, size: usize, flags: u32);
    cuMemFreeHost(address: usize);
    cuPointerGetAttributes(count: u32, attributes: *const u32, values: *const *mut u32, address: usize);

    cuArray3DCreate_v2(array: &mut Array, shape: &ArrayShape);
    cuArrayDestroy(array: Array);
    cuSurfObjectCreate(surface: &mut u64, resource: &Resource);
    cuSurfObjectDestroy(surface: u64);
    cuTexObjectCreate(texture: &mut u64, resource: &Resource, sampling: &Sampling, view: usize);
    cuTexObjectDestroy(texture: u64);

    cuStreamCreate(stream: &mut Stream, flags: u32);
    cuStreamDestroy_v2(stream: Stream);
    cuStreamWaitEvent(stream: Stream, event: Event, flags: u32);
    cuEventCreate(event: &mut Event, flags: u32);
    cuEventRecord(event: Event, stream: Stream);
    cuEventQuery(event: Event);
    cuEventElapsedTime(milliseconds: &mut f32, start: Event, end: Event);

    cuMemcpyAsync(to: usize, from: usize, size: usize, stream: Stream);
    cuMemcpy3DAsync_v2(copy: &Copy3D, stream: Stream);
    cuMemsetD8Async(address: usize, value: u8, count: usize, stream: Stream);
    cuMemsetD32Async(address: usize, value: u32, count: usize, stream: Stream);
    cuMemsetD2D8Async(address: usize, pitch: usize, value: u8, width: usize, height: usize, stream: Stream);
    cuMemsetD2D32Async(address: usize, pitch: usize, value: u32, width: usize, height: usize, stream: Stream);
    cuMemPrefetchAsync(address: usize, size: usize, device: Device, stream: Stream);
    cuLaunchKernelEx(config: &LaunchConfig, function: Function, parameters: *const *const c_void, extra: usize);

    cuGraphCreate(graph: &mut Graph, flags: u32);
    cuGraphAddKernelNode_v2(node: &mut GraphNode, graph: Graph, after: *const GraphNode, count: usize, launch: &KernelNode);
    cuGraphAddMemcpyNode(
        node: &mut GraphNode, graph: Graph, after: *const GraphNode, count: usize, copy: &Copy3D, context: Context
    );
    cuGraphAddMemsetNode(
        node: &mut GraphNode, graph: Graph, after: *const GraphNode, count: usize, set: &Memset, context: Context
    );
    cuGraphInstantiateWithFlags(executable: &mut GraphExec, graph: Graph, flags: u64);
    cuGraphDestroy(graph: Graph);
    cuGraphLaunch(executable: GraphExec, stream: Stream);
    cuGraphExecDestroy(executable: GraphExec);
}
