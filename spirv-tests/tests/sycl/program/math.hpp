// Math in each precision: SYCL's functions, and those of the C++ library that DPC++ links into a kernel.

/// Each test's `x` lies in (0, 4), and is exact as a half.
inline Number positive(size_t i) { return (i + 0.5) / 16; }

template <class T> void check_functions(sycl::queue &queue, double tolerance) {
    Array<T> in(queue, 64, positive);
    Table<T> table(queue, 64);
    queue.parallel_for(sycl::nd_range<1>(64, 16), [in = in.data, write = table.writer()](sycl::nd_item<1> item) {
        size_t i = item.get_global_id(0);
        T x = in[i], y = in[63 - i], cosine;
        T sine = sycl::sincos(x, sycl::private_ptr<T>(&cosine));
        sycl::vec<T, 4> all(x, y, -x, T(1));
        write(i, x * y - x / y, sycl::sqrt(x), sycl::exp(x), sycl::log(x), sycl::pow(x, y), sine, cosine,
              sycl::atan2(x, y), sycl::tanh(x), sycl::erf(x), sycl::cbrt(x), sycl::fmod(x, y), sycl::fma(x, y, x),
              sycl::floor(x), sycl::clamp(x, T(1), T(2)), sycl::ldexp(x, 3), sycl::isnan(sycl::sqrt(x - y)),
              sycl::length(all), sycl::fabs(all * y).z(), int(x * T(4)));
    });
    queue.wait();
#define OF_X_Y(...) [](Number x, Number y) -> Number { return __VA_ARGS__; }
    Number (*const expected[])(Number, Number) = {
        OF_X_Y(x * y - x / y), OF_X_Y(sqrtl(x)),      OF_X_Y(expl(x)),
        OF_X_Y(logl(x)),       OF_X_Y(powl(x, y)),    OF_X_Y(sinl(x)),
        OF_X_Y(cosl(x)),       OF_X_Y(atan2l(x, y)),  OF_X_Y(tanhl(x)),
        OF_X_Y(erfl(x)),       OF_X_Y(cbrtl(x)),      OF_X_Y(fmodl(x, y)),
        OF_X_Y(x * y + x),     OF_X_Y(floorl(x)),     OF_X_Y(x < 1 ? 1 : x > 2 ? 2 : x),
        OF_X_Y(8 * x),         OF_X_Y(x < y),         OF_X_Y(sqrtl(2 * x * x + y * y + 1)),
        OF_X_Y(x * y),         OF_X_Y(floorl(4 * x)),
    };
    for (auto function : expected) table.expect_next(OF_I(function(positive(i), positive(63 - i))), tolerance);
}

TEST(halves) { check_functions<sycl::half>(queue, 4e-3); }
TEST(floats) { check_functions<float>(queue, 2e-6); }
TEST(doubles) { check_functions<double>(queue, 4e-15); }

/// Runs `compute` on the device and on the host. It gives an array for each index.
template <class T, class Compute> void check_against_host(sycl::queue &queue, double tolerance, Compute compute) {
    constexpr size_t columns = std::tuple_size_v<decltype(compute(0))>;
    Array<T> out(queue, 64 * columns);
    queue.parallel_for(sycl::nd_range<1>(64, 16), [=, out = out.data](sycl::nd_item<1> item) {
        auto results = compute(item.get_global_id(0));
        for (size_t k = 0; k < columns; k++) out[k * 64 + item.get_global_id(0)] = results[k];
    });
    queue.wait();
    expect_each(out, OF_I(compute(i % 64)[i / 64]), tolerance);
}

template <class T> void check_complex_numbers(sycl::queue &queue, double tolerance) {
    check_against_host<T>(queue, tolerance, [](size_t i) {
        std::complex<T> z(T(i % 8) / 2 - T(1.75), T(i / 8) / 2 - T(1.25)), w(T(0.5), T(i) / 32);
        std::complex<T> all[] = {z * w,        z / w,          std::exp(z), std::log(z),
                                 std::sqrt(z), std::pow(z, w), std::sin(z), std::tanh(z)};
        std::array<T, 18> parts{std::abs(z), std::arg(z)};
        for (int k = 0; k < 8; k++) parts[2 + 2 * k] = all[k].real(), parts[3 + 2 * k] = all[k].imag();
        return parts;
    });
}

TEST(complex_floats) { check_complex_numbers<float>(queue, 2e-5); }
TEST(complex_doubles) { check_complex_numbers<double>(queue, 1e-13); }

TEST(the_standard_library) {
    check_against_host<double>(queue, 1e-6, [](size_t i) {
        double x = (i + 0.5) / 16, whole;
        int exponent;
        double mantissa = std::frexp(x, &exponent), fraction = std::modf(x, &whole);
        char text[8] = {};
        std::memset(text, 'a', i % 7);
        return std::array<double, 10>{std::cos(x),
                                      std::log1p(float(x)),
                                      std::hypot(x, 2.0),
                                      std::tgamma(x),
                                      std::round(x),
                                      mantissa,
                                      double(exponent),
                                      fraction,
                                      whole,
                                      double(std::memcmp(text, "aaa", 4) > 0)};
    });
}

TEST(integers_and_conversions) {
    check_against_host<long>(queue, 0, [](size_t i) {
        int x = int(i * 0x9e3779b9u), y = int(i) - 31;
        sycl::float2 real(y / 4.0f, y / -2.0f);
        return std::array<long, 11>{sycl::clz(x),
                                    sycl::ctz(x),
                                    sycl::popcount(x),
                                    sycl::mul_hi(x, y),
                                    sycl::add_sat(x, x),
                                    sycl::rotate(x, y),
                                    sycl::hadd(x, y),
                                    sycl::abs(y),
                                    long(x) * x / (y | 1),
                                    real.convert<int, sycl::rounding_mode::rtn>().x(),
                                    sycl::bit_cast<uint16_t>(oneapi::bfloat16(real.y() / 3))};
    });
}
