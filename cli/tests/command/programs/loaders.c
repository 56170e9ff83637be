/* loaders LIBRARY...: makes a context with each ICD loader in turn, and prints the version of cl_khr_icd that its handle
 * offers. Each loader uses all the contexts so far. All but the first are then closed, and that uses them again. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))
#define FROM(loader, name) ((__typeof__(name) *)dlsym(loader, #name))

struct _cl_context {
    const intptr_t *dispatch;
    void *dispatch_data;
};

static void use(void *loader, cl_context *contexts, int count) {
    /* Its entry in the driver's table holds a tag, and no function. */
    CHECK(!FROM(loader, clUnloadCompiler)());
    for (int index = 0; index < count; index++) {
        cl_mem buffer = FROM(loader, clCreateBuffer)(contexts[index], 0, 4, NULL, NULL);
        CHECK(buffer && !FROM(loader, clReleaseMemObject)(buffer));
    }
}

int main(int count, char **arguments) {
    int libraries = count - 1;
    void *loaders[libraries];
    cl_context contexts[libraries];
    for (int index = 0; index < libraries; index++) {
        void *loader = loaders[index] = dlopen(arguments[index + 1], RTLD_NOW);
        CHECK(loader);
        cl_context context = FROM(loader, clCreateContextFromType)(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
        CHECK(contexts[index] = context);
        putchar(context->dispatch[0] == 0x4F50454E434C3331 && context->dispatch_data ? '2' : '1');
        use(loader, contexts, index + 1);
    }
    for (int index = 1; index < libraries; index++) CHECK(!dlclose(loaders[index]));
    use(loaders[0], contexts, libraries);
    return 0;
}
