// Times the kernels of subdivision.cl, whose path is the argument, on the first CPU. A device without on-device queues
// prints nothing. Each line of output is a name and milliseconds.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "subdivision.cl"

static int expected[SIDE * SIDE], given[SIDE * SIDE];

static void expect_square(int left, int top, int size) {
    int corner = dwell(left, top), is_flat = size < SIDE / 4;
    for (int k = 0; k < size && is_flat; k++) is_flat = edges_have(corner, left, top, size, k);
    if (!is_flat && size > LEAF) {
        for (int part = 0; part < 4; part++) expect_square(left + part % 2 * size / 2, top + part / 2 * size / 2, size / 2);
        return;
    }
    for (int row = top; row < top + size; row++)
        for (int column = left; column < left + size; column++)
            expected[row * SIDE + column] = is_flat ? corner : dwell(column, row);
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

// Prints the first launch, which may compile, and the best of those in the next second. Any failure leaves a wrong result.
static bool report(cl_context context, cl_command_queue queue, cl_program program, const char *name, size_t count) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    cl_mem out = clCreateBuffer(context, 0, count * sizeof(int), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof out, &out);
    double first = 0, best = 1e9, total = 0;
    for (int launches = 0; launches < 4 || total - first < 1000; launches++) {
        clEnqueueFillBuffer(queue, out, &(int){-1}, sizeof(int), 0, count * sizeof(int), 0, NULL, NULL);
        clFinish(queue);
        double start = milliseconds();
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        clFinish(queue);
        double time = milliseconds() - start;
        first = launches == 0 ? time : first;
        best = time < best ? time : best;
        total += time;
        cl_int status = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, count * sizeof(int), given, 0, NULL, NULL);
        if (status != CL_SUCCESS || memcmp(given, expected, count * sizeof(int)) != 0) {
            fprintf(stderr, "failed: %s\n", name);
            return false;
        }
    }
    printf("%s %f\n%s_first %f\n", name, best, name, first);
    return true;
}

int main(int count, char **arguments) {
    static char text[1 << 16];
    FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;
    cl_platform_id platform;
    cl_device_id device;
    cl_uint size = 0;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, sizeof size, &size, NULL);
    if (size == 0) return 0;

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_queue_properties flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES, flags, CL_QUEUE_SIZE, size, 0};
    clCreateCommandQueueWithProperties(context, device, on_device, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL);

    expect_square(0, 0, SIDE);
    bool is_right = report(context, queue, program, "mandelbrot", SIDE * SIDE);
    for (int leaf = 0; leaf < TERMS / LEAF_TERMS; leaf++) expected[leaf] = sum_of_terms(leaf * LEAF_TERMS, LEAF_TERMS);
    return !(report(context, queue, program, "bisection", TERMS / LEAF_TERMS) && is_right);
}
