// SYCL tests that run through DPC++'s runtime. Arguments choose areas, or single tests as `area::test`.
//
// The areas are headers because every translation unit pays for compiling SYCL's own.

#include "rig.hpp"

#include "atomics.hpp"
#include "buffers.hpp"
#include "constants.hpp"
#include "extensions.hpp"
#include "graphs.hpp"
#include "groups.hpp"
#include "math.hpp"
#include "output.hpp"
#include "queues.hpp"
#include "ranges.hpp"
#include "reductions.hpp"
#include "sub_groups.hpp"
#include "usm.hpp"
#include "virtual.hpp"

int main(int argc, char **argv) {
    sycl::queue queue([](sycl::exception_list errors) {
        for (auto &error : errors) std::rethrow_exception(error);
    });
    int ran = 0, failed = 0;
    for (auto &test : tests) {
        auto names_it = [&](const char *name) { return name == test.area || name == test.area + "::" + test.name; };
        if (argc > 1 && std::none_of(argv + 1, argv + argc, names_it)) continue;
        std::fprintf(stderr, "%s::%s\n", test.area.c_str(), test.name.c_str());
        ran++;
        try {
            test.run(queue);
            queue.wait_and_throw();
        } catch (const std::exception &error) {
            std::fprintf(stderr, "    FAILED: %s\n", error.what());
            failed++;
        }
    }
    std::fprintf(stderr, "%d of %d passed\n", ran - failed, ran);
    return failed > 0 || ran == 0;
}
