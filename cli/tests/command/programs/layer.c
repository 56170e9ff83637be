/* A layer for the ICD loader, which prints the name of each kernel that is launched. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static const cl_icd_dispatch *below;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *after, cl_event *event) {
    char name[64] = "";
    below->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    printf("launch of %s\n", name);
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, after, event);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof(cl_layer_api_version))) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (size) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *own_entries, const cl_icd_dispatch **own) {
    static const cl_icd_dispatch table = {.clEnqueueNDRangeKernel = launch};
    below = target;
    *own = &table;
    *own_entries = sizeof table / sizeof(void *);
    return CL_SUCCESS;
}

/* Later loaders call this one. */
cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target, cl_uint *own_entries,
                                 const cl_icd_dispatch **own, const cl_properties *properties) {
    return clInitLayer(entries, target, own_entries, own);
}
