// Draws the Mandelbrot set with OpenCL, and checks every pixel against the same sums on the host.
// Nothing here is particular to Weft.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 1560, HEIGHT = 1200, LIMIT = 256, COLUMNS = 78, ROWS = 30 };

// One function, compiled both for the host and, as text, for the device.
#define SHARED(...) \
    __VA_ARGS__     \
    static const char shared_source[] = #__VA_ARGS__;

SHARED(int escape_time(int column, int row, int limit) {
    float real = column * 0.001875f - 2.2f, imaginary = row * 0.002f - 1.2f, x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    return steps;
})

static const char kernel_source[] =
    "kernel void mandelbrot(global int *steps, int limit) {\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    steps[row * get_global_size(0) + column] = escape_time(column, row, limit);\n"
    "}\n";

static void check(cl_int status, const char *doing) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d while %s\n", status, doing);
    exit(EXIT_FAILURE);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static cl_kernel build_kernel(cl_context context, cl_device_id device) {
    cl_int status;
    const char *sources[] = {"#pragma OPENCL FP_CONTRACT OFF\n", shared_source, kernel_source};
    cl_program program = clCreateProgramWithSource(context, 3, sources, NULL, &status);
    check(status, "creating the program");
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (status != CL_SUCCESS) {
        char log[4096] = "";
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    check(status, "building the program");
    cl_kernel kernel = clCreateKernel(program, "mandelbrot", &status);
    check(status, "creating the kernel");
    clReleaseProgram(program);
    return kernel;
}

static void compute(cl_device_id device, cl_int *steps, size_t size) {
    cl_int status, limit = LIMIT;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "creating the queue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, NULL, &status);
    check(status, "creating the buffer");
    cl_kernel kernel = build_kernel(context, device);

    size_t range[] = {WIDTH, HEIGHT};
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "setting the buffer");
    check(clSetKernelArg(kernel, 1, sizeof limit, &limit), "setting the limit");
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, steps, 0, NULL, NULL), "reading the result");

    clReleaseKernel(kernel);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    char platform_name[256], device_name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL), "naming it");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "naming it");

    static cl_int steps[HEIGHT][WIDTH];
    double start = milliseconds();
    compute(device, steps[0], sizeof steps);
    double computed = milliseconds();
    int wrong = 0;
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++) wrong += steps[row][column] != escape_time(column, row, LIMIT);
    double checked = milliseconds();

    for (int row = HEIGHT / ROWS / 2; row < HEIGHT; row += HEIGHT / ROWS) {
        for (int column = 0; column < WIDTH; column += WIDTH / COLUMNS) {
            int count = steps[row][column];
            putchar(count == LIMIT ? '#' : count > 16 ? '+' : count > 8 ? ':' : count > 4 ? '.' : ' ');
        }
        putchar('\n');
    }
    printf("%s, on %s: %d pixels in %.1f ms, compiling included\n", platform_name, device_name, WIDTH * HEIGHT,
           computed - start);
    printf("Plain C, on one core: %.1f ms; %d pixels differ\n", checked - computed, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
