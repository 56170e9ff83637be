//! The tables through which a loader and an application find the entry points. `a = b` gives `b` a second name.

use crate::api;
use crate::ffi::shim;
use opencl_sys::cl_icd::cl_icd_dispatch;

macro_rules! c_function {
    ($name:ident) => {
        shim(api::$name)
    };
    ($name:ident $same:ident) => {
        shim(api::$same)
    };
}

macro_rules! dispatch_table {
    ($($name:ident $(= $same:ident)?,)*) => {
        pub const ENTRY_POINTS: cl_icd_dispatch = cl_icd_dispatch {
            $($name: Some(c_function!($name $($same)?)),)*
            // SAFETY: the rest, which are for Windows, are optional function pointers.
            ..unsafe { std::mem::zeroed() }
        };

        pub fn entry_point(name: &[u8]) -> Option<usize> {
            match str::from_utf8(name).ok()? {
                $(stringify!($name) => ENTRY_POINTS.$name.map(|function| function as usize),)*
                _ => None,
            }
        }
    };
}

macro_rules! extension_table {
    ($($name:ident $(= $same:ident)?,)*) => {
        pub fn extension_function(name: &[u8]) -> Option<usize> {
            match str::from_utf8(name).ok()? {
                $(stringify!($name) => Some(c_function!($name $($same)?) as usize),)*
                _ => None,
            }
        }
    };
}

dispatch_table! {
    clGetPlatformIDs, clGetPlatformInfo, clGetDeviceIDs, clGetDeviceInfo, clCreateContext, clCreateContextFromType,
    clRetainContext, clReleaseContext, clGetContextInfo, clCreateCommandQueue, clRetainCommandQueue,
    clReleaseCommandQueue, clGetCommandQueueInfo, clSetCommandQueueProperty, clCreateBuffer, clCreateImage2D,
    clCreateImage3D, clRetainMemObject, clReleaseMemObject, clGetSupportedImageFormats, clGetMemObjectInfo,
    clGetImageInfo, clCreateSampler, clRetainSampler, clReleaseSampler, clGetSamplerInfo, clCreateProgramWithSource,
    clCreateProgramWithBinary, clRetainProgram, clReleaseProgram, clBuildProgram, clUnloadCompiler, clGetProgramInfo,
    clGetProgramBuildInfo, clCreateKernel, clCreateKernelsInProgram, clRetainKernel, clReleaseKernel, clSetKernelArg,
    clGetKernelInfo, clGetKernelWorkGroupInfo, clWaitForEvents, clGetEventInfo, clRetainEvent, clReleaseEvent,
    clGetEventProfilingInfo, clFlush, clFinish, clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer,
    clEnqueueReadImage, clEnqueueWriteImage, clEnqueueCopyImage, clEnqueueCopyImageToBuffer,
    clEnqueueCopyBufferToImage, clEnqueueMapBuffer, clEnqueueMapImage, clEnqueueUnmapMemObject,
    clEnqueueNDRangeKernel, clEnqueueTask, clEnqueueNativeKernel, clEnqueueMarker, clEnqueueWaitForEvents,
    clEnqueueBarrier, clGetExtensionFunctionAddress, clCreateFromGLBuffer, clGetGLObjectInfo, clGetGLTextureInfo,
    clEnqueueAcquireGLObjects, clGetGLContextInfoKHR, clSetEventCallback, clCreateSubBuffer,
    clSetMemObjectDestructorCallback, clCreateUserEvent, clSetUserEventStatus, clEnqueueReadBufferRect,
    clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clCreateSubDevicesEXT, clCreateEventFromGLsyncKHR,
    clCreateSubDevices, clRetainDevice, clReleaseDevice, clCreateImage, clCreateProgramWithBuiltInKernels,
    clCompileProgram, clLinkProgram, clUnloadPlatformCompiler, clGetKernelArgInfo, clEnqueueFillBuffer,
    clEnqueueFillImage, clEnqueueMigrateMemObjects, clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList,
    clGetExtensionFunctionAddressForPlatform, clCreateFromGLTexture, clCreateFromEGLImageKHR,
    clCreateEventFromEGLSyncKHR, clCreateCommandQueueWithProperties, clCreatePipe, clGetPipeInfo, clSVMAlloc,
    clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap, clEnqueueSVMUnmap,
    clCreateSamplerWithProperties, clSetKernelArgSVMPointer, clSetKernelExecInfo, clCloneKernel,
    clCreateProgramWithIL, clEnqueueSVMMigrateMem, clGetDeviceAndHostTimer, clGetHostTimer, clGetKernelSubGroupInfo,
    clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback, clSetProgramSpecializationConstant,
    clCreateBufferWithProperties, clCreateImageWithProperties, clSetContextDestructorCallback,
    clGetKernelSuggestedLocalWorkSize,
    clCreateFromGLRenderbuffer = clCreateFromGLBuffer,
    clCreateFromGLTexture2D = clCreateFromGLTexture,
    clCreateFromGLTexture3D = clCreateFromGLTexture,
    clEnqueueReleaseGLObjects = clEnqueueAcquireGLObjects,
    clEnqueueAcquireEGLObjectsKHR = clEnqueueAcquireGLObjects,
    clEnqueueReleaseEGLObjectsKHR = clEnqueueAcquireGLObjects,
    clRetainDeviceEXT = clRetainDevice,
    clReleaseDeviceEXT = clReleaseDevice,
    clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
}

extension_table! {
    clCommandBarrierWithWaitListKHR, clCommandCopyBufferKHR, clCommandCopyBufferRectKHR,
    clCommandCopyBufferToImageKHR, clCommandCopyImageKHR, clCommandCopyImageToBufferKHR, clCommandFillBufferKHR,
    clCommandFillImageKHR, clCommandNDRangeKernelKHR, clCommandSVMMemFillKHR, clCommandSVMMemcpyKHR,
    clCreateCommandBufferKHR, clDeviceMemAllocINTEL, clEnqueueCommandBufferKHR, clEnqueueMemAdviseINTEL,
    clEnqueueMemFillINTEL, clEnqueueMemcpyINTEL, clEnqueueMemsetINTEL, clEnqueueMigrateMemINTEL,
    clEnqueueReadGlobalVariableINTEL, clEnqueueWriteGlobalVariableINTEL, clGetDeviceGlobalVariablePointerINTEL,
    clFinalizeCommandBufferKHR, clGetCommandBufferInfoKHR, clGetMemAllocInfoINTEL, clGetMutableCommandInfoKHR,
    clHostMemAllocINTEL, clMemBlockingFreeINTEL, clMemFreeINTEL, clReleaseCommandBufferKHR, clRetainCommandBufferKHR,
    clSetKernelArgDevicePointerEXT, clSetKernelArgMemPointerINTEL, clSharedMemAllocINTEL, clUpdateMutableCommandsKHR,
    clCreateSemaphoreWithPropertiesKHR, clEnqueueSignalSemaphoresKHR, clEnqueueWaitSemaphoresKHR, clGetSemaphoreInfoKHR,
    clReleaseSemaphoreKHR, clRetainSemaphoreKHR, clRemapCommandBufferKHR, clGetImageRequirementsInfoEXT,
    clGetSemaphoreHandleForTypeKHR,
    clIcdGetFunctionAddressForPlatformKHR, clIcdSetPlatformDispatchDataKHR,
    clGetPlatformInfo, clIcdGetPlatformIDsKHR,
    clCreateCommandQueueWithPropertiesKHR = clCreateCommandQueueWithProperties,
    clCreateProgramWithILKHR = clCreateProgramWithIL,
    clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    clGetKernelSuggestedLocalWorkSizeKHR = clGetKernelSuggestedLocalWorkSize,
}
