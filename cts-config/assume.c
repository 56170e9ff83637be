// Preloaded into a test, this adds EXTENSION to each device's list. Some tests look for the name of an extension that Weft
// does not list, and without it they pass at once, though Weft has the functions that they would try.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

// Not static, so that it stays whole in the library, where the runner's test looks for it.
const char assumed_extension[] = " " EXTENSION;

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *answer, size_t *size) {
    __typeof__(clGetDeviceInfo) *ask = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    if (name != CL_DEVICE_EXTENSIONS) return ask(device, name, room, answer, size);

    const size_t added = strlen(assumed_extension);
    if (answer && room < added) return CL_INVALID_VALUE;
    cl_int status = ask(device, name, answer ? room - added : 0, answer, size);
    if (status != CL_SUCCESS) return status;
    if (answer) strcat(answer, assumed_extension);
    if (size) *size += added;
    return CL_SUCCESS;
}
