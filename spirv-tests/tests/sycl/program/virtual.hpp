// Virtual functions, which DPC++ turns into calls through pointers.

#define ON_DEVICE SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(experimental::indirectly_callable)

struct Extent {
    int low, high;
};

struct Shape {
    ON_DEVICE virtual int area(int scale) const { return scale; }
    ON_DEVICE virtual Extent extent() const { return {0, 0}; }
    ON_DEVICE virtual void grow(int by) {}
};

struct Square : Shape {
    Square(int side) : side(side) {}
    ON_DEVICE int area(int scale) const override { return scale * side * side; }
    ON_DEVICE Extent extent() const override { return {-side, side}; }
    ON_DEVICE void grow(int by) override { side += by; }
    int side;
};

/// Its `area` calls another function of that type through a pointer, which might be itself for all that a compiler knows.
struct Doubled : Shape {
    Doubled(const Shape *inner) : inner(inner) {}
    ON_DEVICE int area(int scale) const override { return inner->area(2 * scale) + 1; }
    const Shape *inner;
};

template <class Body> struct CallsVirtually {
    void operator()(sycl::id<1> i) const { body(i[0]); }
    auto get(experimental::properties_tag) const { return experimental::properties{experimental::assume_indirect_calls}; }
    Body body;
};
template <class Body> CallsVirtually(Body) -> CallsVirtually<Body>;

TEST(objects_of_an_earlier_kernel) {
    struct alignas(16) Room {
        char bytes[16];
    };
    const size_t count = 100;
    Room *rooms = sycl::malloc_device<Room>(count, queue);
    queue.parallel_for(count, [=](sycl::id<1> id) {
        size_t i = id;
        if (i % 4 == 0) new (&rooms[i]) Shape;
        else if (i % 4 == 1) new (&rooms[i]) Square(i);
        else new (&rooms[i]) Doubled(reinterpret_cast<Shape *>(&rooms[i - 1]));
    }).wait();
    auto shape = [=](size_t i) { return reinterpret_cast<Shape *>(&rooms[i]); };
    queue.parallel_for(sycl::range(count), CallsVirtually{[=](size_t i) { shape(i)->grow(2); }}).wait();
    Table<int> table(queue, count);
    queue.parallel_for(sycl::range(count), CallsVirtually{[=, write = table.writer()](size_t i) {
        write(i, shape(i)->area(3), shape(i)->extent().low);
    }}).wait();
    sycl::free(rooms, queue);
    table.expect_next([](size_t i) {
        int side = i / 4 * 4 + 3, square = 3 * side * side;
        return std::array{3, square, 2 * square + 1, 4 * square + 2}[i % 4];
    });
    table.expect_next(OF_I(i % 4 == 1 ? -int(i + 2) : 0));
}

TEST(objects_in_private_memory) {
    Array<int> areas(queue, 64);
    queue.parallel_for(sycl::range(64), CallsVirtually{[areas = areas.data](size_t i) {
        Square square(i);
        Shape point;
        Shape *chosen = i % 3 ? &square : &point;
        chosen->grow(1);
        areas[i] = chosen->area(2);
    }}).wait();
    expect_each(areas, OF_I(i % 3 ? 2 * (i + 1) * (i + 1) : 2));
}
