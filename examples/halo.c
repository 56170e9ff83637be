// Diffusion on a torus, with MPI between sets of cores and OpenCL within each. Every rank has a strip of the rows, and
// before each step gets the row above it and the row below it, its halo, from its neighbours. At the end it checks its
// strip against the same steps on the host. Nothing here is particular to Weft.
//
//     mpicc examples/halo.c -lOpenCL -o halo && mpirun -n 2 -bind-to core ./halo

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 512, COLUMNS = 512, STEPS = 50 };
typedef cl_uint Row[COLUMNS];

// Rows 0 and get_global_size(1) + 1 are the halo.
static const char *source =
    "kernel void diffuse(global const uint *old, global uint *next) {\n"
    "    int columns = get_global_size(0), x = get_global_id(0), row = (get_global_id(1) + 1) * columns;\n"
    "    int left = x == 0 ? columns - 1 : x - 1, right = x == columns - 1 ? 0 : x + 1;\n"
    "    uint around = old[row - columns + x] + old[row + columns + x] + old[row + left] + old[row + right];\n"
    "    next[row + x] = (4 * old[row + x] + around) / 8;\n"
    "}\n";

static void check(cl_int status, const char *doing) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d while %s\n", status, doing);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void diffuse_on_host(Row *grid) {
    static Row next[ROWS];
    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < COLUMNS; x++) {
            cl_uint vertical = grid[(y + ROWS - 1) % ROWS][x] + grid[(y + 1) % ROWS][x];
            cl_uint horizontal = grid[y][(x + COLUMNS - 1) % COLUMNS] + grid[y][(x + 1) % COLUMNS];
            next[y][x] = (4 * grid[y][x] + vertical + horizontal) / 8;
        }
    }
    memcpy(grid, next, sizeof next);
}

static cl_kernel build_kernel(cl_context context) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "creating the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, "diffuse", &status);
    check(status, "creating the kernel");
    clReleaseProgram(program);
    return kernel;
}

// Sends one row of a strip to rank `to`, and receives another from rank `from`. On a CPU, a map copies nothing.
static void pass_row(cl_command_queue queue, cl_mem strip, int sent, int to, int received, int from) {
    cl_int status;
    size_t size = sizeof(Row);
    void *edge = clEnqueueMapBuffer(queue, strip, CL_TRUE, CL_MAP_READ, sent * size, size, 0, NULL, NULL, &status);
    check(status, "mapping the edge");
    void *halo = clEnqueueMapBuffer(queue, strip, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, received * size, size, 0,
                                    NULL, NULL, &status);
    check(status, "mapping the halo");
    MPI_Sendrecv(edge, COLUMNS, MPI_UINT32_T, to, 0, halo, COLUMNS, MPI_UINT32_T, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    check(clEnqueueUnmapMemObject(queue, strip, edge, 0, NULL, NULL), "unmapping the edge");
    check(clEnqueueUnmapMemObject(queue, strip, halo, 0, NULL, NULL), "unmapping the halo");
}

int main(int count, char **arguments) {
    // The OpenCL driver has threads, but only this one calls MPI.
    int provided, rank, ranks;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > ROWS) {
        fprintf(stderr, "%d rows are too few for %d ranks\n", ROWS, ranks);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    int first = ROWS * rank / ranks, rows = ROWS * (rank + 1) / ranks - first;
    int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;

    // The CPU device is made of the cores that the launcher has bound this rank to.
    cl_int status;
    cl_device_id device;
    cl_uint units;
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, &status);
    check(status, "creating the context");
    check(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL), "finding the device");
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL), "counting its units");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "creating the queue");
    cl_kernel kernel = build_kernel(context);

    static Row grid[ROWS], result[ROWS];
    for (cl_uint cell = 0; cell < ROWS * COLUMNS; cell++) grid[cell / COLUMNS][cell % COLUMNS] = cell * 2654435761u >> 8;
    size_t range[] = {COLUMNS, rows}, bytes = rows * sizeof(Row);
    cl_mem strips[2];
    for (int index = 0; index < 2; index++) {
        strips[index] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 2 * sizeof(Row), NULL, &status);
        check(status, "creating a strip");
    }
    check(clEnqueueWriteBuffer(queue, strips[0], CL_TRUE, sizeof(Row), bytes, grid[first], 0, NULL, NULL), "writing");

    for (int step = 0; step < STEPS; step++) {
        cl_mem old = strips[step % 2], next = strips[(step + 1) % 2];
        pass_row(queue, old, 1, above, rows + 1, below);
        pass_row(queue, old, rows, below, 0, above);
        check(clSetKernelArg(kernel, 0, sizeof old, &old), "setting an argument");
        check(clSetKernelArg(kernel, 1, sizeof next, &next), "setting an argument");
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL), "launching");
    }
    check(clEnqueueReadBuffer(queue, strips[STEPS % 2], CL_TRUE, sizeof(Row), bytes, result, 0, NULL, NULL), "reading");

    for (int step = 0; step < STEPS; step++) diffuse_on_host(grid);
    int is_right = memcmp(result, grid[first], bytes) == 0;
    printf("rank %d of %d, compute units %u: rows %d to %d are %s\n", rank, ranks, units, first, first + rows - 1,
           is_right ? "right" : "WRONG");

    for (int index = 0; index < 2; index++) clReleaseMemObject(strips[index]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    MPI_Finalize();
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
