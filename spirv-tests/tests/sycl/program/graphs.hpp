// Graphs, which the runtime turns into command buffers.

#include "queues.hpp"

TEST(a_diamond_of_explicit_nodes) {
    Array<unsigned> data(queue, 200, counting);
    experimental::command_graph graph(queue);
    auto add = [&](size_t start, size_t count, unsigned step) {
        return graph.add([&](sycl::handler &handler) { handler.parallel_for(count, Step{data.data + start, step}); });
    };
    auto last = add(0, 200, 4), left = add(0, 100, 2), right = add(100, 100, 3), first = add(0, 200, 1);
    for (auto side : {left, right}) graph.make_edge(first, side), graph.make_edge(side, last);
    auto executable = graph.finalize();
    for (int replay = 0; replay < 20; replay++) queue.ext_oneapi_graph(executable);
    queue.wait();
    expect_each(data, [](unsigned value) {
        unsigned side = value < 100 ? 2 : 3;
        for (int replay = 0; replay < 20; replay++) value = after_steps(value, {1, side, 4});
        return value;
    });
}

TEST(a_recorded_queue_with_host_tasks) {
    sycl::queue ordered(queue.get_context(), queue.get_device(), sycl::property::queue::in_order());
    Array<unsigned> data(queue, 64, counting);
    experimental::command_graph graph(ordered);
    graph.begin_recording(ordered);
    ordered.parallel_for(64, Step{data.data, 1});
    ordered.submit([&](sycl::handler &handler) { handler.host_task(on_host({data.data, 2}, 64)); });
    ordered.parallel_for(64, Step{data.data, 3});
    graph.end_recording();
    expect_each(data, counting);

    auto executable = graph.finalize();
    ordered.ext_oneapi_graph(executable);
    ordered.parallel_for(64, Step{data.data, 4});
    ordered.ext_oneapi_graph(executable).wait();
    expect_each(data, OF_I(after_steps(i, {1, 2, 3, 4, 1, 2, 3})));
}

TEST(recorded_buffer_commands) {
    sycl::buffer<unsigned> from(50), to(50);
    {
        experimental::command_graph graph(queue, experimental::property::graph::assume_buffer_outlives_graph());
        graph.begin_recording(queue);
        queue.submit(
            [&](sycl::handler &handler) { handler.fill(sycl::accessor(from, handler, sycl::write_only), 5u); });
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor all(from, handler);
            handler.parallel_for(50, [=](sycl::id<1> i) { all[i] += i; });
        });
        queue.submit([&](sycl::handler &handler) {
            handler.copy(sycl::accessor(from, handler, sycl::read_only), sycl::accessor(to, handler, sycl::write_only));
        });
        graph.end_recording();
        auto executable = graph.finalize();
        queue.ext_oneapi_graph(executable);
        queue.ext_oneapi_graph(executable).wait();
    }
    expect_each(sycl::host_accessor(to), OF_I(5 + i));
}

TEST(recorded_usm_commands) {
    Array<unsigned> from(queue, 50), to(queue, 50);
    experimental::command_graph graph(queue);
    graph.begin_recording(queue);
    auto filled = queue.fill(from.data, 5u, 50);
    queue.copy(from.data, to.data, 50, queue.parallel_for(sycl::range(50), filled, Step{from.data, 1}));
    graph.end_recording();
    queue.ext_oneapi_graph(graph.finalize()).wait();
    expect_each(to, OF_I(16));
}
