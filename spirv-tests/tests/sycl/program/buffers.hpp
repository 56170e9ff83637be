// Buffers, accessors and images.

TEST(accessors_order_kernels) {
    // A prime count makes the runtime round the range up and wrap the kernel in a loop.
    auto input = values<int>(2003, scattered), output = values<int>(2003);
    {
        sycl::buffer in(input), out(output);
        sycl::buffer<int> middle(in.get_range());
        auto scale = [&](sycl::buffer<int> &from_buffer, sycl::buffer<int> &to_buffer, int factor) {
            queue.submit([&](sycl::handler &handler) {
                sycl::accessor from(from_buffer, handler, sycl::read_only);
                sycl::accessor to(to_buffer, handler, sycl::write_only, sycl::no_init);
                handler.parallel_for(from.get_range(), [=](sycl::id<1> i) { to[i] = from[i] * factor + i; });
            });
        };
        scale(in, middle, 2);
        scale(middle, out, 5);
        scale(out, in, -1);
    }
    expect_each(output, OF_I(scattered(i) * 10 + 6 * i));
    expect_each(input, OF_I(scattered(i) * -10 - 5 * i));
}

TEST(ranged_accessors_in_three_dimensions) {
    auto cells = values<short>(5 * 7 * 23, counting);
    {
        sycl::buffer<short, 3> buffer(cells.data(), {5, 7, 23});
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor window(buffer, handler, sycl::range(3, 4, 19), sycl::id(1, 2, 3));
            handler.parallel_for(window.get_range(), [=](sycl::id<3> i) { window[i[0]][i[1]][i[2]] = -window[i]; });
        });
    }
    auto is_inside = [](size_t i) { return i / 161 - 1 < 3 && i / 23 % 7 - 2 < 4 && i % 23 - 3 < 19; };
    expect_each(cells, OF_I(is_inside(i) ? -counting(i) : i));
}

TEST(sub_buffers_and_reinterpretation) {
    auto words = values<uint32_t>(256, counting);
    {
        sycl::buffer whole(words);
        sycl::buffer<uint32_t> half(whole, 128, 128);
        auto bytes = half.reinterpret<uint8_t>(sycl::range(512));
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor byte(bytes, handler);
            handler.parallel_for(128, [=](sycl::id<1> i) { byte[4 * i + 2] = byte[4 * i] ^ 0x55; });
        });
    }
    expect_each(words, OF_I(i < 128 ? i : i | (i ^ 0x55) << 16));
}

TEST(copies_and_fills_of_rectangles) {
    auto source = values<float>(6 * 9, counting), result = values<float>(8 * 11);
    sycl::buffer<float, 2> from(source.data(), {6, 9}), to({8, 11});
    queue.submit([&](sycl::handler &handler) { handler.fill(sycl::accessor(to, handler, sycl::write_only), -1.0f); });
    queue.submit([&](sycl::handler &handler) {
        handler.copy(sycl::accessor(from, handler, sycl::range(3, 4), sycl::id(2, 1), sycl::read_only),
                     sycl::accessor(to, handler, sycl::range(3, 4), sycl::id(4, 6), sycl::write_only));
    });
    queue.submit(
        [&](sycl::handler &handler) { handler.copy(sycl::accessor(to, handler, sycl::read_only), result.data()); });
    queue.wait();
    expect_each(result, OF_I(i / 11 - 4 < 3 && i % 11 - 6 < 4 ? counting((i / 11 - 2) * 9 + i % 11 - 5) : -1));
}

TEST(records_and_vectors) {
    struct Particle {
        char tag;
        sycl::float3 place;
        sycl::marray<short, 3> cell;
        double mass;
    };
    sycl::buffer<Particle> particles(37);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(particles, handler, sycl::write_only, sycl::no_init);
        handler.parallel_for(37, [=](sycl::id<1> id) {
            int i = id;
            sycl::float4 place = sycl::int4(i, 2 * i, 3 * i, 4 * i).convert<float>() + 0.5f;
            out[id] = {char(i), place.swizzle<3, 0, 1>(), sycl::marray<short, 3>(1, 2, 3) * short(i), i / 4.0};
        });
    });
    sycl::host_accessor all(particles, sycl::read_only);
    for (int i = 0; i < 37; i++) {
        auto [tag, place, cell, mass] = all[i];
        expect(tag == i && mass == i / 4.0 && cell[0] == i && cell[2] == 3 * i);
        expect(place.x() == 4 * i + 0.5f && place.y() == i + 0.5f && place.z() == 2 * i + 0.5f);
    }
}

TEST(images) {
    auto source = values<float>(4 * 8 * 6, counting), target = values<float>(4 * 8 * 6);
    {
        auto image = [](std::vector<float> &pixels) {
            return sycl::image<2>(pixels.data(), sycl::image_channel_order::rgba, sycl::image_channel_type::fp32,
                                  {8, 6});
        };
        auto from_image = image(source), to_image = image(target);
        sycl::sampler clamped(sycl::coordinate_normalization_mode::unnormalized, sycl::addressing_mode::clamp_to_edge,
                              sycl::filtering_mode::nearest);
        queue.submit([&](sycl::handler &handler) {
            auto from = from_image.get_access<sycl::float4, sycl::access_mode::read>(handler);
            auto to = to_image.get_access<sycl::float4, sycl::access_mode::write>(handler);
            handler.parallel_for(sycl::range(8, 6), [=](sycl::id<2> i) {
                sycl::int2 place(i[0], i[1]);
                to.write(place, from.read(place + sycl::int2(1, 0), clamped));
            });
        });
    }
    expect_each(target, OF_I(i % 32 < 28 ? i + 4 : i));
}
