// Algorithms over a work-group.

TEST(work_group_algorithms) {
    for (size_t size : {1, 7, 64, 100}) {
        Array<int> in(queue, 3 * size, scattered);
        Table<double> table(queue, 3 * size);
        queue.parallel_for(sycl::nd_range<1>(3 * size, size), [=, in = in.data, write = table.writer()](auto item) {
            auto group = item.get_group();
            size_t i = item.get_global_id(0);
            int x = in[i];
            write(i, sycl::group_broadcast(group, x, size / 2), sycl::any_of_group(group, x > 45),
                  sycl::all_of_group(group, x > -45), sycl::reduce_over_group(group, x, sycl::plus<>()),
                  sycl::reduce_over_group(group, x / 2.0f, sycl::minimum<>()),
                  sycl::reduce_over_group(group, unsigned(x), sycl::bit_xor<>()),
                  sycl::reduce_over_group(group, x < 0 ? -1.0 : 1.0, sycl::multiplies<>()),
                  sycl::reduce_over_group(group, x == 50, sycl::logical_or<bool>()),
                  sycl::inclusive_scan_over_group(group, long(x) << 32, sycl::plus<>()),
                  sycl::exclusive_scan_over_group(group, short(x), short(9), sycl::plus<short>()),
                  sycl::reduce_over_group(group, sycl::int2(x, 1), sycl::plus<>()).y());
        });
        queue.wait();
        auto fold = [&](size_t i, Number total, auto combine) {
            return std::accumulate(&in[i / size * size], &in[i / size * size] + size, total, combine);
        };
        table.expect_next(OF_I(in[i / size * size + size / 2]));
        table.expect_next(OF_I(fold(i, false, [](bool any, int x) { return any || x > 45; })));
        table.expect_next(OF_I(fold(i, true, [](bool all, int x) { return all && x > -45; })));
        table.expect_next(OF_I(fold(i, 0, std::plus<>())));
        table.expect_next(OF_I(fold(i, 99, [](float least, int x) { return std::min(least, x / 2.0f); })));
        table.expect_next(OF_I(fold(i, 0, std::bit_xor<unsigned>())));
        table.expect_next(OF_I(fold(i, 1, [](int sign, int x) { return x < 0 ? -sign : sign; })));
        table.expect_next(OF_I(fold(i, false, [](bool any, int x) { return any || x == 50; })));
        table.expect_next(OF_I(sum(i / size * size, i + 1, scattered) * 0x1p32));
        table.expect_next(OF_I(sum(i / size * size, i, scattered) + 9));
        table.expect_next(OF_I(size));
    }
}

TEST(joint_algorithms) {
    Array<int> in(queue, 2 * 150, scattered), scanned(queue, 2 * 150);
    Table<int> table(queue, 2 * 24);
    auto kernel = [in = in.data, scanned = scanned.data, write = table.writer()](sycl::nd_item<2> item) {
        auto group = item.get_group();
        size_t start = 150 * group.get_group_linear_id();
        int *first = in + start, *last = first + 150;
        sycl::joint_exclusive_scan(group, first, last, scanned + start, sycl::plus<>());
        write(item.get_global_linear_id(), sycl::joint_reduce(group, first, last, 3, sycl::plus<>()),
              sycl::joint_any_of(group, in + 20, in + 21 + start, [=](int x) { return x == in[140]; }),
              sycl::group_broadcast(group, item.get_global_linear_id(), sycl::id(2, 5)));
    };
    queue.parallel_for(sycl::nd_range<2>({8, 6}, {4, 6}), kernel).wait();
    expect_each(scanned, OF_I(sum(i / 150 * 150, i, scattered)));
    table.expect_next(OF_I(3 + sum(i / 24 * 150, i / 24 * 150 + 150, scattered)));
    table.expect_next(OF_I(i >= 24));
    table.expect_next(OF_I(i / 24 * 24 + 17));
}

TEST(asynchronous_copies) {
    auto input = values<int>(3 * 40, scattered), output = values<int>(3 * 20);
    {
        sycl::buffer in_buffer(input), out_buffer(output);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor in(in_buffer, handler), out(out_buffer, handler);
            sycl::local_accessor<int> tile(20, handler);
            handler.parallel_for(sycl::nd_range<1>(3 * 8, 8), [=](sycl::nd_item<1> item) {
                auto pointer = [](auto &accessor) {
                    return accessor.template get_multi_ptr<sycl::access::decorated::yes>();
                };
                size_t group = item.get_group(0);
                item.wait_for(item.async_work_group_copy(pointer(tile), pointer(in) + 40 * group, 20, 2));
                item.wait_for(item.async_work_group_copy(pointer(out) + 20 * group, pointer(tile), 20));
            });
        });
    }
    expect_each(output, OF_I(scattered(2 * i)));
}
