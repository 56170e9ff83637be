// Unoptimized SYCL: closures by value, generic pointers everywhere, and built-in variables behind many calls.
//! producers dpcpp
//! int in[48] = i * 7 % 11
//! int out[48] = -1
//! int total[1]
//! run _ZTS5scale(out, in, int(3)) global 48 local 12
//! expect out = in[i] * 3 + i % 12
//! run _ZTS6rotate(out, in, total) global 48 local 12
//! expect out = in[i / 12 * 12 + (i + 5) % 12] + sum(k, i / 12 * 12, i / 12 * 12 + 12, in[k])
//! expect total = sum(k, 0, 48, k % 2 ? in[k] : 0)

#include <sycl/sycl.hpp>

class scale;
class rotate;

void submit(sycl::queue &queue, int *out, const int *in, int *total, int factor) {
    sycl::nd_range<1> range{48, 12};
    queue.parallel_for<scale>(range, [out, in, factor](sycl::nd_item<1> item) {
        out[item.get_global_id(0)] = in[item.get_global_id(0)] * factor + item.get_local_id(0);
    });
    queue.parallel_for<rotate>(range, [out, in, total](sycl::nd_item<1> item) {
        auto group = item.get_group();
        auto &tile = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[12]>(group);
        size_t id = item.get_global_id(0), place = item.get_local_id(0);
        tile[place] = in[id];
        sycl::group_barrier(group);
        out[id] = tile[(place + 5) % 12] + sycl::reduce_over_group(group, in[id], sycl::plus<>());
        if (id % 2) sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*total) += in[id];
    });
}
