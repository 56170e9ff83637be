// DPC++'s extensions that need something of the device.

#include <sycl/ext/oneapi/experimental/group_sort.hpp>

experimental::device_global<int[40]> device_numbers;

TEST(device_globals) {
    auto numbers = values<int>(40, scattered);
    queue.copy(numbers.data(), device_numbers, 30, 10).wait();
    queue.parallel_for(40, [](sycl::id<1> i) { device_numbers[i] += 7; }).wait();
    queue.copy(device_numbers, numbers.data()).wait();
    expect_each(numbers, OF_I(i < 10 ? 7 : scattered(i - 10) + 7));
}

TEST(parts_of_sub_groups) {
    Table<int> table(queue, 64);
    auto kernel = [write = table.writer()](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(16)]] {
        int i = item.get_global_id(0);
        auto alike = experimental::get_ballot_group(item.get_sub_group(), i % 3 == 0);
        auto four = experimental::get_fixed_size_group<4>(item.get_sub_group());
        write(i, alike.get_local_linear_id(), sycl::reduce_over_group(alike, i, sycl::plus<>()),
              sycl::group_broadcast(alike, i), sycl::reduce_over_group(four, i, sycl::plus<>()));
    };
    queue.parallel_for(sycl::nd_range<1>(64, 32), kernel).wait();
    auto alike = [](size_t i, size_t k) { return (i % 3 == 0) == (k % 3 == 0); };
    table.expect_next(OF_I(sum(i / 16 * 16, i, [&](size_t k) { return alike(i, k); })));
    table.expect_next(OF_I(sum(i / 16 * 16, i / 16 * 16 + 16, [&](size_t k) { return alike(i, k) * k; })));
    table.expect_next([&](size_t i) {
        size_t first = i / 16 * 16;
        while (!alike(i, first)) first++;
        return first;
    });
    table.expect_next(OF_I(i / 4 * 16 + 6));
}

TEST(sorting_in_work_group_memory) {
    Array<int> data(queue, 100, scattered);
    auto expected = values<int>(100, scattered);
    std::sort(expected.begin(), expected.end());
    queue.submit([&](sycl::handler &handler) {
        using Sorter = experimental::default_sorters::joint_sorter<>;
        size_t bytes = Sorter::memory_required<int>(sycl::memory_scope::work_group, 100);
        experimental::work_group_memory<std::byte[]> scratch(bytes, handler);
        handler.parallel_for(sycl::nd_range<1>(24, 24), [=, data = data.data](sycl::nd_item<1> item) {
            experimental::joint_sort(item.get_group(), data, data + 100, Sorter(sycl::span(&scratch[0], bytes)));
        });
    });
    queue.wait();
    expect_each(data, OF_I(expected[i]));
}

TEST(copies_of_pitched_memory) {
    Array<int> from(queue, 6 * 9, counting), to(queue, 4 * 7);
    queue.ext_oneapi_fill2d(to.data, 7, -1, 6, 4).wait();
    queue.ext_oneapi_copy2d(from.data + 10, 9, to.data, 7, 5, 3).wait();
    expect_each(to, OF_I(i % 7 < 5 && i / 7 < 3 ? counting(10 + i / 7 * 9 + i % 7) : i % 7 < 6 ? -1 : 0));
}
