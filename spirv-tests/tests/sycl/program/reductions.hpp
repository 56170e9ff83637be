// Reduction variables. The runtime picks an algorithm by the type, the operation and the kind of range.

TEST(sums_over_a_range) {
    for (size_t count : {1, 777, 100'003}) {
        Array<int> in(queue, count, scattered), total(queue, 1, OF_I(5));
        queue.parallel_for(sycl::range(count), sycl::reduction(total.data, sycl::plus<>()),
                           [in = in.data](sycl::id<1> i, auto &part) { part += in[i]; });
        queue.wait();
        expect_equal(total[0], 5 + sum(0, count, scattered));
    }
}

TEST(float_maximum_over_an_nd_range) {
    Array<float> in(queue, 30 * 33, OF_I(i == 700 ? 99.5 : scattered(i)));
    sycl::buffer<float> largest(1);
    queue.submit([&](sycl::handler &handler) {
        auto afresh = sycl::property::reduction::initialize_to_identity();
        handler.parallel_for(sycl::nd_range<2>({30, 33}, {5, 11}),
                             sycl::reduction(largest, handler, sycl::maximum<>(), afresh),
                             [in = in.data](auto item, auto &part) { part.combine(in[item.get_global_linear_id()]); });
    });
    expect_equal(sycl::host_accessor(largest)[0], 99.5);
}

struct Lowest {
    double value;
    int place;
};

TEST(an_operation_of_the_users_own) {
    Array<double> in(queue, 5000, OF_I(i == 4321 ? -77 : scattered(i)));
    Lowest *lowest = new (sycl::malloc_shared<Lowest>(1, queue)) Lowest{0, -1};
    auto lower = [](Lowest a, Lowest b) { return a.value <= b.value ? a : b; };
    queue.parallel_for(sycl::range(5000), sycl::reduction(lowest, lower),
                       [in = in.data](sycl::id<1> i, auto &part) { part.combine({in[i], int(i)}); });
    queue.wait();
    expect(lowest->value == -77 && lowest->place == 4321);
    sycl::free(lowest, queue);
}

TEST(a_span_and_a_scalar_at_once) {
    Array<unsigned> counts(queue, 5);
    Array<double> total(queue, 1);
    auto histogram = sycl::reduction(sycl::span<unsigned, 5>(counts.data, 5), sycl::plus<>());
    queue.parallel_for(sycl::nd_range<1>(1200, 40), histogram, sycl::reduction(total.data, sycl::plus<>()),
                       [](sycl::nd_item<1> item, auto &bins, auto &part) {
                           size_t i = item.get_global_id(0);
                           bins[i * i % 5] += 1;
                           part += i / 2.0;
                       });
    queue.wait();
    expect_each(counts, OF_I(sum(0, 1200, [&](size_t k) { return k * k % 5 == i; })));
    expect_equal(total[0], 1199 * 300);
}
