// Algorithms over a sub-group.

template <size_t size> void check_sub_groups_of(sycl::queue &queue) {
    Array<int> in(queue, 128, scattered);
    Table<double> table(queue, 128);
    auto kernel = [in = in.data, write = table.writer()](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(size)]] {
        auto lanes = item.get_sub_group();
        size_t i = item.get_global_id(0), lane = lanes.get_local_linear_id();
        int x = in[i];
        int left = sycl::shift_group_left(lanes, x, 3), right = sycl::shift_group_right(lanes, x, 2);
        unsigned ballot;
        oneapi::group_ballot(lanes, x > 0).extract_bits(ballot);
        write(i, lanes.get_group_linear_id() * size + lane, sycl::group_broadcast(lanes, x, 5),
              sycl::select_from_group(lanes, double(x), lane * 3 % size), lane + 3 < size ? left : 0,
              lane >= 2 ? right : 0, sycl::permute_group_by_xor(lanes, sycl::char2(1, x), 6).y(),
              sycl::any_of_group(lanes, i == 70), sycl::reduce_over_group(lanes, sycl::half(x), sycl::plus<>()),
              sycl::inclusive_scan_over_group(lanes, x, sycl::plus<>()), ballot);
    };
    queue.parallel_for(sycl::nd_range<1>(128, 64), kernel).wait();
    auto first = [](size_t i) { return i / size * size; };
    table.expect_next(OF_I(i % 64));
    table.expect_next(OF_I(in[first(i) + 5]));
    table.expect_next(OF_I(in[first(i) + i * 3 % size]));
    table.expect_next(OF_I(i % size + 3 < size ? in[i + 3] : 0));
    table.expect_next(OF_I(i % size >= 2 ? in[i - 2] : 0));
    table.expect_next(OF_I(in[i ^ 6]));
    table.expect_next(OF_I(first(i) == first(70)));
    table.expect_next(OF_I(sum(first(i), first(i) + size, scattered)));
    table.expect_next(OF_I(sum(first(i), i + 1, scattered)));
    table.expect_next(OF_I(sum(0, size, [&](size_t lane) { return long(in[first(i) + lane] > 0) << lane; })));
}

TEST(required_sizes) {
    check_sub_groups_of<8>(queue);
    check_sub_groups_of<32>(queue);
}

TEST(a_partial_last_sub_group) {
    Table<int> table(queue, 2 * 37);
    queue.parallel_for(sycl::nd_range<1>(2 * 37, 37), [write = table.writer()](sycl::nd_item<1> item) {
        auto lanes = item.get_sub_group();
        write(item.get_global_id(0), lanes.get_max_local_range()[0], lanes.get_group_linear_range(),
              lanes.get_local_linear_range(), sycl::reduce_over_group(lanes, 1, sycl::plus<>()));
    });
    queue.wait();
    size_t size = table.cells[0];
    auto sizes = queue.get_device().get_info<sycl::info::device::sub_group_sizes>();
    expect(std::count(sizes.begin(), sizes.end(), size) == 1);
    auto members = OF_I(std::min(size, 37 - i % 37 / size * size));
    table.expect_next(OF_I(size));
    table.expect_next(OF_I((36 + size) / size));
    table.expect_next(members);
    table.expect_next(members);
}

TEST(block_loads_and_stores) {
    Array<int> in(queue, 4 * 64, counting), out(queue, 4 * 64);
    auto kernel = [in = in.data, out = out.data](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(8)]] {
        auto lanes = item.get_sub_group();
        size_t start = item.get_global_id(0) / 8 * 32;
        int own[4];
        experimental::properties striped{experimental::data_placement_striped, experimental::contiguous_memory,
                                         experimental::full_group};
        experimental::group_load(lanes, in + start, sycl::span(own), striped);
        for (int k = 0; k < 4; k++) own[k] = own[k] * 100 + k * 10 + lanes.get_local_linear_id();
        experimental::group_store(lanes, sycl::span(own), out + start, striped);
    };
    queue.parallel_for(sycl::nd_range<1>(64, 32), kernel).wait();
    expect_each(out, OF_I(i * 100 + i % 32 / 8 * 10 + i % 8));
}
