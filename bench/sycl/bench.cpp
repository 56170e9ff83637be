// Times five typical SYCL kernels and replays of SYCL graphs on the default device, and checks each result.
//
// Prints a `name milliseconds` line for each: the best time of one launch or replay, once warm. Arguments choose the
// rows whose names hold one of them. A row that is wrong or that the device refuses is explained on standard error.

#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace graphs = sycl::ext::oneapi::experimental;

template <class T> using Shared = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;

/// Small multiples of 1/8, so that most sums below are exact in any order.
template <class Vector> Vector filled(Vector values, unsigned seed) {
    for (auto &value : values) value = float((seed = seed * 1664525 + 1013904223) >> 28) / 8 - 1;
    return values;
}

Shared<float> floats(sycl::queue &queue, size_t count, unsigned seed) {
    return filled(Shared<float>(count, queue), seed);
}

void check(double found, double expected, double tolerance = 0) {
    if (!(std::abs(found - expected) <= tolerance))
        throw std::runtime_error("found " + std::to_string(found) + " in place of " + std::to_string(expected));
}

/// The least time that `submit` and its work take, over half a second and at least five runs, after a first run.
double best_time(sycl::queue &queue, const std::function<void()> &submit) {
    auto time = [&] {
        auto start = std::chrono::steady_clock::now();
        submit();
        queue.wait_and_throw();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    time();
    double best = INFINITY, total = 0;
    for (int runs = 0; runs < 5 || total < 500; runs++) {
        double taken = time();
        best = std::min(best, taken);
        total += taken;
    }
    return best;
}

double triad(sycl::queue &queue) {
    size_t count = 1'000'003;
    auto as = floats(queue, count, 1), bs = floats(queue, count, 2), cs = floats(queue, count, 3);
    float *a = as.data(), *b = bs.data(), *c = cs.data(), scale = 3;
    double time =
        best_time(queue, [&] { queue.parallel_for(count, [=](sycl::id<1> i) { a[i] = b[i] + scale * c[i]; }); });
    for (size_t i = 0; i < count; i++) check(a[i], b[i] + scale * c[i]);
    return time;
}

double tiled_gemm(sycl::queue &queue) {
    constexpr size_t tile = 16;
    size_t n = 512;
    auto as = filled(std::vector<float>(n * n), 1), bs = filled(std::vector<float>(n * n), 2);
    sycl::range<2> shape(n, n), tile_shape(tile, tile);
    sycl::buffer<float, 2> a_buffer(as.data(), shape), b_buffer(bs.data(), shape), c_buffer(shape);
    auto multiply = [&](sycl::handler &handler) {
        sycl::accessor a(a_buffer, handler, sycl::read_only), b(b_buffer, handler, sycl::read_only);
        sycl::accessor c(c_buffer, handler, sycl::write_only, sycl::no_init);
        sycl::local_accessor<float, 2> a_tile(tile_shape, handler), b_tile(tile_shape, handler);
        handler.parallel_for(sycl::nd_range(shape, tile_shape), [=](sycl::nd_item<2> item) {
            size_t row = item.get_global_id(0), column = item.get_global_id(1);
            size_t y = item.get_local_id(0), x = item.get_local_id(1);
            float sum = 0;
            for (size_t start = 0; start < n; start += tile) {
                a_tile[y][x] = a[row][start + x];
                b_tile[y][x] = b[start + y][column];
                sycl::group_barrier(item.get_group());
                for (size_t k = 0; k < tile; k++) sum += a_tile[y][k] * b_tile[k][x];
                sycl::group_barrier(item.get_group());
            }
            c[row][column] = sum;
        });
    };
    double time = best_time(queue, [&] { queue.submit(multiply); });
    sycl::host_accessor c(c_buffer, sycl::read_only);
    for (size_t i = 0; i < n * n; i += 61) {
        float sum = 0;
        for (size_t k = 0; k < n; k++) sum += as[i / n * n + k] * bs[k * n + i % n];
        check(c[i / n][i % n], sum);
    }
    return time;
}

double dot_product(sycl::queue &queue) {
    size_t count = 1 << 21;
    auto as = floats(queue, count, 1), bs = floats(queue, count, 2), sum = floats(queue, 1, 3);
    float *a = as.data(), *b = bs.data();
    double time = best_time(queue, [&] {
        auto total = sycl::reduction(sum.data(), sycl::plus<>(), sycl::property::reduction::initialize_to_identity());
        queue.parallel_for(sycl::range(count), total, [=](sycl::id<1> i, auto &part) { part += a[i] * b[i]; });
    });
    check(sum[0], std::inner_product(as.begin(), as.end(), bs.begin(), 0.0), 0.5);
    return time;
}

double stencil(sycl::queue &queue) {
    size_t n = 1026;
    auto cells = filled(std::vector<float>(n * n), 1);
    sycl::buffer<float, 2> from_buffer(cells.data(), {n, n}), to_buffer({n, n});
    auto relax = [&](sycl::handler &handler) {
        sycl::accessor from(from_buffer, handler, sycl::read_only);
        sycl::accessor to(to_buffer, handler, sycl::write_only);
        handler.parallel_for(sycl::range(n - 2, n - 2), [=](sycl::id<2> id) {
            size_t y = id[0] + 1, x = id[1] + 1;
            to[y][x] = 0.5f * from[y][x] + 0.125f * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
        });
    };
    double time = best_time(queue, [&] { queue.submit(relax); });
    sycl::host_accessor to(to_buffer, sycl::read_only);
    for (size_t y = 1; y < n - 1; y++)
        for (size_t x = 1, i = y * n + 1; x < n - 1; x++, i++)
            check(to[y][x], cells[i] / 2 + (cells[i - n] + cells[i + n] + cells[i - 1] + cells[i + 1]) / 8);
    return time;
}

struct Body {
    float x, y, z, mass;
};

Body pull_on(const Body &own, const Body *bodies, int count) {
    Body pull{};
    for (int j = 0; j < count; j++) {
        float x = bodies[j].x - own.x, y = bodies[j].y - own.y, z = bodies[j].z - own.z;
        float inverse = sycl::rsqrt(x * x + y * y + z * z + 0.01f);
        float scale = bodies[j].mass * inverse * inverse * inverse;
        pull.x += x * scale, pull.y += y * scale, pull.z += z * scale;
    }
    return pull;
}

double nbody(sycl::queue &queue) {
    int count = 4096;
    auto places = floats(queue, 3 * count, 1);
    Shared<Body> all(count, queue), results(count, queue);
    for (int i = 0; i < count; i++) all[i] = {places[3 * i], places[3 * i + 1], places[3 * i + 2], 1.0f / count};
    Body *bodies = all.data(), *pulls = results.data();
    double time = best_time(queue, [&] {
        queue.parallel_for(count, [=](sycl::id<1> i) { pulls[i] = pull_on(bodies[i], bodies, count); });
    });
    for (int i = 0; i < count; i += 31) {
        Body expected = pull_on(bodies[i], bodies, count);
        for (auto axis : {&Body::x, &Body::y, &Body::z}) check(pulls[i].*axis, expected.*axis, 1e-3);
    }
    return time;
}

enum Shape { chain, independent };

unsigned step(unsigned value, unsigned node) { return value * 3 + node; }

/// Replays `nodes` small kernels. With `host_tasks`, a host task follows the fifth of every ten.
double replay(sycl::queue &queue, Shape shape, unsigned nodes, bool host_tasks) {
    constexpr size_t items = 256;
    Shared<unsigned> values(shape == chain ? items : items * nodes, queue);
    std::iota(values.begin(), values.end(), 0);
    std::vector<unsigned> expected(values.begin(), values.end());
    auto start = [&](unsigned node) { return shape == chain ? 0 : node * items; };
    auto has_task = [&](unsigned node) { return host_tasks && node % 10 == 4; };

    graphs::command_graph graph(queue);
    std::vector<graphs::node> added;
    auto add = [&](bool follows, auto command) {
        auto node = graph.add(command);
        if (follows) graph.make_edge(added.back(), node);
        added.push_back(node);
    };
    for (unsigned node = 0; node < nodes; node++) {
        unsigned *part = &values[start(node)];
        add(shape == chain && node > 0, [=](sycl::handler &handler) {
            handler.parallel_for(items, [=](sycl::id<1> i) { part[i] = step(part[i], node); });
        });
        if (has_task(node)) add(true, [=](sycl::handler &handler) { handler.host_task([=] { part[0] ^= part[1]; }); });
    }
    auto executable = graph.finalize();
    size_t replays = 0;
    double time = best_time(queue, [&] { queue.ext_oneapi_graph(executable), replays++; });

    // Following every value through every replay would take longer than the replays.
    for (unsigned node = 0; replays > 0; node = (node + 1) % nodes, replays -= node == 0) {
        unsigned *part = &expected[start(node)];
        for (size_t i : {size_t(0), size_t(1), items - 1}) part[i] = step(part[i], node);
        if (has_task(node)) part[0] ^= part[1];
    }
    for (size_t part = 0; part < values.size(); part += items)
        for (size_t i : {part, part + 1, part + items - 1}) check(values[i], expected[i]);
    return time;
}

int main(int argc, char **argv) {
    std::vector<std::pair<std::string, std::function<double(sycl::queue &)>>> rows = {
        {"triad", triad},     {"tiled_gemm", tiled_gemm}, {"dot_product", dot_product},
        {"stencil", stencil}, {"nbody", nbody},
    };
    for (bool host_tasks : {false, true})
        for (auto size : {std::pair(chain, 10), std::pair(chain, 1000), std::pair(independent, 100)}) {
            auto name = (size.first == chain ? "graph_chain_" : "graph_independent_") + std::to_string(size.second);
            auto run = [=](sycl::queue &queue) { return replay(queue, size.first, size.second, host_tasks); };
            rows.emplace_back(host_tasks ? name + "_host_tasks" : name, run);
        }

    auto rethrow = [](sycl::exception_list errors) {
        for (auto &error : errors) std::rethrow_exception(error);
    };
    std::fprintf(stderr, "device: %s\n", sycl::device().get_info<sycl::info::device::name>().c_str());
    bool failed = false;
    for (auto &row : rows) {
        auto names_it = [&](const char *part) { return row.first.find(part) != std::string::npos; };
        if (argc > 1 && std::none_of(argv + 1, argv + argc, names_it)) continue;
        try {
            // DPC++'s cost for a host task grows with the replays that its queue has made, so rows do not share one.
            sycl::queue queue(rethrow);
            std::printf("%s %.4f\n", row.first.c_str(), row.second(queue));
            std::fflush(stdout);
        } catch (const std::exception &error) {
            std::fprintf(stderr, "%s failed: %s\n", row.first.c_str(), error.what());
            failed = true;
        }
    }
    return failed;
}
