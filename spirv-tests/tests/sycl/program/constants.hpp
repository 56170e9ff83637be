// Specialization constants, and kernel bundles.

struct Filter {
    char shift;
    std::array<float, 3> weights;
    double bias;
};

constexpr sycl::specialization_id<int> repeats(2);
constexpr sycl::specialization_id<bool> negated(false);
constexpr sycl::specialization_id<Filter> filter(Filter{0, {1, 0, 0}, 0.5});

class Filtering;

void check_filtering(sycl::queue &queue, const std::function<void(sycl::handler &)> &specialize, int times,
                     Filter expected) {
    Array<float> in(queue, 60, scattered), out(queue, 50);
    queue.submit([&](sycl::handler &handler) {
        specialize(handler);
        handler.parallel_for<Filtering>(
            sycl::range(50), [in = in.data, out = out.data](sycl::item<1> i, sycl::kernel_handler constants) {
                Filter own = constants.get_specialization_constant<filter>();
                for (int time = 0; time < constants.get_specialization_constant<repeats>(); time++)
                    for (int k = 0; k < 3; k++) out[i] += own.weights[k] * in[i + k + own.shift];
                out[i] = (constants.get_specialization_constant<negated>() ? -out[i] : out[i]) + own.bias;
            });
    });
    queue.wait();
    auto filtered = OF_I(sum(0, 3, [&](size_t k) { return expected.weights[k] * in[i + k + expected.shift]; }));
    expect_each(out, OF_I(times * filtered(i) + expected.bias));
}

TEST(default_values) {
    check_filtering(queue, [](sycl::handler &) {}, 2, {0, {1, 0, 0}, 0.5});
}

TEST(values_set_by_a_command_group) {
    for (int times : {1, 5}) {
        Filter chosen{char(times), {0.25, -2, float(times)}, -8};
        auto specialize = [&](sycl::handler &handler) {
            handler.set_specialization_constant<repeats>(times);
            handler.set_specialization_constant<negated>(true);
            handler.set_specialization_constant<filter>(chosen);
        };
        check_filtering(queue, specialize, -times, chosen);
    }
}

TEST(values_set_in_a_bundle) {
    auto id = sycl::get_kernel_id<Filtering>();
    auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(queue.get_context(), {id});
    input.set_specialization_constant<repeats>(7);
    expect(input.native_specialization_constant());
    for (auto built : {sycl::build(input), sycl::link(sycl::compile(input))}) {
        check_filtering(queue, [&](sycl::handler &handler) { handler.use_kernel_bundle(built); }, 7,
                        {0, {1, 0, 0}, 0.5});
        expect(built.get_kernel(id).get_info<sycl::info::kernel_device_specific::work_group_size>(queue.get_device()) >=
               256);
    }
}
