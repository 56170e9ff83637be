// Runs three SYCL kernels, two of which have commas in their names, and replays a fourth from a graph.
#include <cstdio>
#include <sycl/detail/core.hpp>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/properties/queue_properties.hpp>
#include <sycl/usm.hpp>

template <class T, int N> class scale;
class fill;
class replayed;

template <int N> void scale_by(sycl::queue &queue, int *values) {
    queue.parallel_for<scale<int, N>>(sycl::nd_range<1>(4, 4), [=](auto item) { values[item.get_global_id(0)] *= N; });
}

int main() {
    sycl::queue queue(sycl::cpu_selector_v, sycl::property::queue::in_order());
    int *values = sycl::malloc_shared<int>(4, queue);
    queue.single_task<fill>([=] {
        for (int i = 0; i < 4; i++) values[i] = i;
    });
    scale_by<2>(queue, values);
    scale_by<2>(queue, values);
    scale_by<3>(queue, values);

    sycl::ext::oneapi::experimental::command_graph graph(queue);
    graph.add([&](sycl::handler &handler) { handler.single_task<replayed>([=] { values[0]++; }); });
    auto executable = graph.finalize();
    for (int replay = 0; replay < 5; replay++) queue.ext_oneapi_graph(executable).wait();
    std::printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
    sycl::free(values, queue);
}
