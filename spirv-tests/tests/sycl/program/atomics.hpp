// `atomic_ref`.

template <class T, sycl::memory_order order = sycl::memory_order::relaxed>
using Atomic = sycl::atomic_ref<T, order, sycl::memory_scope::device>;

template <class T> void check_atomic_arithmetic(sycl::queue &queue) {
    Array<T> in(queue, 5000, scattered), results(queue, 5);
    queue.parallel_for(sycl::nd_range<1>(5000, 50), [in = in.data, results = results.data](sycl::nd_item<1> item) {
        T x = in[item.get_global_id(0)];
        Atomic<T>(results[0]) += x;
        Atomic<T, sycl::memory_order::seq_cst>(results[1]).fetch_sub(x);
        Atomic<T>(results[2]).fetch_min(x);
        Atomic<T>(results[3]).fetch_max(x);
        Atomic<T, sycl::memory_order::acq_rel> counter(results[4]);
        for (T seen = counter.load(); !counter.compare_exchange_weak(seen, seen + 2);) {}
    });
    queue.wait();
    auto [least, most] = std::minmax_element(in.data, in.data + 5000);
    Number total = sum(0, 5000, scattered), expected[] = {total, -total, Number(*least), Number(*most), 10000};
    expect_each(results, OF_I(expected[i]));
}

TEST(atomic_arithmetic) {
    check_atomic_arithmetic<int>(queue);
    check_atomic_arithmetic<long>(queue);
    check_atomic_arithmetic<float>(queue);
    check_atomic_arithmetic<double>(queue);
}

TEST(atomic_bits_and_pointers) {
    Array<unsigned> bits(queue, 4, OF_I(i == 1 ? ~0u : 0)), tickets(queue, 31);
    unsigned **next = new (sycl::malloc_shared<unsigned *>(1, queue)) unsigned *(tickets.data);
    queue.parallel_for(31, [=, bits = bits.data](sycl::id<1> i) {
        Atomic<unsigned>(bits[0]) |= 1u << i;
        Atomic<unsigned>(bits[1]) &= ~(1u << i);
        Atomic<unsigned>(bits[2]) ^= 3u << i;
        *Atomic<unsigned *>(*next)++ = Atomic<unsigned>(bits[3]).exchange(i + 1);
    });
    queue.wait();
    expect(bits[0] == 0x7fffffff && bits[1] == 0x80000000 && bits[2] == 0x80000001 && *next == tickets.data + 31);
    expect_equal(std::accumulate(tickets.data, *next, bits[3]), 31 * 32 / 2);
    sycl::free(next, queue);
}

TEST(a_histogram_in_local_memory) {
    using Local = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                                   sycl::access::address_space::local_space>;
    Array<int> counts(queue, 13);
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> bins(13, handler);
        handler.parallel_for(sycl::nd_range<1>(6000, 60), [=, counts = counts.data](sycl::nd_item<1> item) {
            size_t i = item.get_global_id(0), place = item.get_local_id(0);
            if (place < 13) Local(bins[place]).store(0);
            sycl::group_barrier(item.get_group());
            Local(bins[i * i % 13])++;
            sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::work_group);
            sycl::group_barrier(item.get_group());
            if (place < 13) Atomic<int>(counts[place]) += bins[place];
        });
    });
    queue.wait();
    expect_each(counts, OF_I(sum(0, 6000, [&](size_t k) { return k * k % 13 == i; })));
}
