// What kernels print: streams, `printf` and failed assertions.

#include <unistd.h>

/// What `action` writes to a standard stream.
inline std::string captured(FILE *stream, const std::function<void()> &action) {
    struct Redirection {
        int stream, saved = dup(stream);
        FILE *file = std::tmpfile();
        ~Redirection() { dup2(saved, stream), close(saved), std::fclose(file); }
    } redirection{fileno(stream)};
    dup2(fileno(redirection.file), redirection.stream);
    action();
    std::fflush(stream);
    std::string text(1 << 16, 0);
    text.resize(pread(redirection.stream, text.data(), text.size(), 0));
    return text;
}

/// Work-items print in any order.
inline void expect_lines(const std::string &text, std::vector<std::string> expected, Line line = {}) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string one; std::getline(stream, one);) lines.push_back(one);
    expect(std::is_permutation(lines.begin(), lines.end(), expected.begin(), expected.end()), "the output is\n" + text,
           line);
}

TEST(streams) {
    auto text = captured(stdout, [&] {
        queue.submit([](sycl::handler &handler) {
            sycl::stream out(4096, 128, handler);
            handler.parallel_for(sycl::nd_range<1>(3, 3), [=](sycl::nd_item<1> item) {
                int i = item.get_global_id(0);
                out << "item " << -i << ' ' << i + 0.25f << ' ' << sycl::int2(i, 7) << ' ' << sycl::hex << 250 + i
                    << sycl::endl;
            });
        });
        queue.wait();
    });
    expect_lines(text, {"item 0 0.25 0, 7 fa", "item -1 1.25 1, 7 fb", "item -2 2.25 2, 7 fc"});
}

TEST(formatted_printing) {
    auto text = captured(stdout, [&] {
        queue.parallel_for(sycl::nd_range<1>(40, 20), [](sycl::nd_item<1> item) {
            int i = item.get_global_id(0);
            if (i % 19 == 1)
                experimental::printf("%03d %ld %.2f %g %c %s\n", i, -1L << i, i / 4.0f, i * 1e100, 'A' + i, "ok");
        });
        queue.wait();
    });
    expect_lines(text,
                 {"001 -2 0.25 1e+100 B ok", "020 -1048576 5.00 2e+101 U ok", "039 -549755813888 9.75 3.9e+101 h ok"});
}

TEST(assertions) {
    Array<int> out(queue, 40);
    auto launch = [&](size_t forbidden) {
        return queue.parallel_for(sycl::nd_range<1>(40, 20), [=, out = out.data](sycl::nd_item<1> item) {
            assert(item.get_global_id(0) != forbidden && "a reason");
            out[item.get_global_id(0)] = forbidden;
        });
    };
    bool threw = false;
    auto text = captured(stderr, [&] {
        try {
            launch(27).wait_and_throw();
        } catch (const sycl::exception &) {
            threw = true;
        }
    });
    expect(threw && out[27] == 0);
    for (auto part : {"output.hpp:", "global id: [27,0,0], local id: [7,0,0]", "!= forbidden && \"a reason\"` failed."})
        expect(text.find(part) != std::string::npos, "the message is " + text);

    expect_lines(captured(stderr, [&] { launch(99).wait_and_throw(); }), {});
    expect_each(out, OF_I(99));
}
