/* Lets a kernel print and then fault, and walks the stack from there to the thread's start, as a crash reporter does. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <windows.h>

/* The values that live across the call make the kernel save registers and have a frame. */
static const char *source = "kernel void k(global int *p, int n) {\n"
                            "    printf(\"%d %.1f %s\\n\", n, n / 2.f, \"in a kernel\");\n"
                            "    p[n] = lgamma((double)n) + n;\n"
                            "}";

static LONG WINAPI walk(EXCEPTION_POINTERS *fault) {
    if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION) return EXCEPTION_CONTINUE_SEARCH;
    CONTEXT frame = *fault->ContextRecord;
    DWORD64 base = 0, established;
    void *handler_data;
    int depth = 0;
    for (RUNTIME_FUNCTION *function; frame.Rip && (function = RtlLookupFunctionEntry(frame.Rip, &base, NULL)); depth++)
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, frame.Rip, function, &frame, &handler_data, &established, NULL);
    int is_whole = !frame.Rip && base == (DWORD64)GetModuleHandleA("ntdll.dll");
    printf("%d frames, %s\n", depth, is_whole ? "up to the thread's start" : "and then a broken one");
    fflush(stdout);
    return TerminateProcess(GetCurrentProcess(), !is_whole);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL)) return 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    int n = 5;
    size_t items = 1;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL);
    clSetKernelArg(kernel, 1, sizeof n, &n);
    AddVectoredExceptionHandler(1, walk);
    cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    clFinish(queue);
    printf("the kernel did not fault, and its launch gave %d\n", status);
    return 2;
}
