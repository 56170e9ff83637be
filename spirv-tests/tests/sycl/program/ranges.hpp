// Ranges, nd-ranges and hierarchical kernels.

TEST(ids_of_a_range) {
    Table<size_t> table(queue, 3 * 5 * 17);
    queue.parallel_for(sycl::range(3, 5, 17), [write = table.writer()](sycl::item<3> item) {
        write(item.get_linear_id(), item[0], item[1], item[2], item.get_range(0) * 100 + item.get_range(2));
    });
    queue.wait();
    table.expect_next(OF_I(i / 85));
    table.expect_next(OF_I(i / 17 % 5));
    table.expect_next(OF_I(i % 17));
    table.expect_next(OF_I(317));
}

TEST(rounded_ranges_stop_at_their_end) {
    for (size_t rows : {0, 1, 1021, 1031, 4099}) {
        Array<int> line(queue, rows + 70), plane(queue, 3 * rows + 70);
        queue.parallel_for(rows, [line = line.data](sycl::item<1> item) { line[item] += item.get_range(0); });
        queue.parallel_for(sycl::range(rows, 3), [plane = plane.data](auto item) { plane[item.get_linear_id()]++; });
        queue.wait();
        expect_each(line, OF_I(i < rows ? rows : 0));
        expect_each(plane, OF_I(i < 3 * rows));
    }
}

TEST(ids_of_an_nd_range) {
    Table<size_t> table(queue, 4 * 6 * 10);
    queue.parallel_for(sycl::nd_range<3>({4, 6, 10}, {2, 3, 5}), [write = table.writer()](sycl::nd_item<3> item) {
        write(item.get_global_linear_id(), item.get_local_linear_id(), item.get_group_linear_id(),
              item.get_group_range(2) * 10 + item.get_local_range(1), item.get_group().leader());
    });
    queue.wait();
    auto local = [](size_t i) { return i / 60 % 2 * 15 + i / 10 % 3 * 5 + i % 5; };
    table.expect_next(local);
    table.expect_next(OF_I(i / 120 * 4 + i / 30 % 2 * 2 + i % 10 / 5));
    table.expect_next(OF_I(23));
    table.expect_next(OF_I(local(i) == 0));
}

TEST(tiles_in_local_accessors) {
    size_t n = 24;
    Array<float> a(queue, n * n, scattered), b(queue, n * n, counting), c(queue, n * n);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<float, 2> a_tile({8, 8}, handler), b_tile({8, 8}, handler);
        handler.parallel_for(sycl::nd_range<2>({n, n}, {8, 8}), [=, a = a.data, b = b.data, c = c.data](auto item) {
            size_t row = item.get_global_id(0), column = item.get_global_id(1);
            size_t y = item.get_local_id(0), x = item.get_local_id(1);
            for (size_t start = 0; start < n; start += 8) {
                a_tile[y][x] = a[row * n + start + x];
                b_tile[y][x] = b[(start + y) * n + column];
                sycl::group_barrier(item.get_group());
                for (size_t k = 0; k < 8; k++) c[row * n + column] += a_tile[y][k] * b_tile[k][x];
                sycl::group_barrier(item.get_group());
            }
        });
    });
    queue.wait();
    expect_each(c, OF_I(sum(0, n, [&](size_t k) { return a[i / n * n + k] * b[k * n + i % n]; })));
}

TEST(required_work_group_size) {
    Array<int> out(queue, 36);
    auto launch = [&](size_t local) {
        queue.parallel_for(sycl::nd_range<1>(36, local),
                           [out = out.data](auto item) [[sycl::reqd_work_group_size(12)]] {
                               auto &tile = *oneapi::group_local_memory<int[12]>(item.get_group());
                               size_t place = item.get_local_id(0);
                               tile[place] += item.get_global_id(0);
                               sycl::group_barrier(item.get_group());
                               out[item.get_global_id(0)] = tile[11 - place];
                           });
        queue.wait();
    };
    launch(12);
    expect_each(out, OF_I(i / 12 * 12 + 11 - i % 12));
    try {
        launch(6);
        expect(false, "a launch with another size was taken");
    } catch (const sycl::exception &error) {
        expect(error.code() == sycl::errc::nd_range, error.what());
    }
}

TEST(hierarchical_kernels) {
    Array<int> in(queue, 5 * 14, scattered), out(queue, 5 * 14), totals(queue, 5);
    queue.submit([&](sycl::handler &handler) {
        auto kernel = [in = in.data, out = out.data, totals = totals.data](sycl::group<1> group) {
            int tile[14], total = 0;
            sycl::private_memory<int> own(group);
            group.parallel_for_work_item(
                [&](sycl::h_item<1> item) { own(item) = tile[item.get_local_id(0)] = in[item.get_global_id(0)]; });
            for (int value : tile) total += value;
            totals[group.get_group_id(0)] += total;
            group.parallel_for_work_item([&](sycl::h_item<1> item) {
                out[item.get_global_id(0)] = own(item) * total + tile[13 - item.get_local_id(0)];
            });
        };
        handler.parallel_for_work_group(sycl::range(5), sycl::range(14), kernel);
    });
    queue.wait();
    expect_each(totals, OF_I(sum(14 * i, 14 * i + 14, scattered)));
    expect_each(out, OF_I(in[i] * totals[i / 14] + in[i / 14 * 14 + 13 - i % 14]));
}

TEST(logical_work_items) {
    Array<int> out(queue, 6 * 35);
    queue.submit([&](sycl::handler &handler) {
        handler.parallel_for_work_group(sycl::range(2, 3), sycl::range(2, 4), [out = out.data](sycl::group<2> group) {
            size_t first = group.get_group_linear_id() * 35;
            for (int round = 1; round <= 3; round++)
                group.parallel_for_work_item(sycl::range(5, 7), [&](sycl::h_item<2> item) {
                    size_t place = item.get_logical_local().get_linear_id();
                    out[first + place] += round * place;
                });
        });
    });
    queue.wait();
    expect_each(out, OF_I(i % 35 * 6));
}
