// What the tests are written with: their list, arrays in shared memory, and checks.

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <sstream>
#include <vector>

namespace oneapi = sycl::ext::oneapi;
namespace experimental = oneapi::experimental;

struct Test {
    std::string area, name;
    void (*run)(sycl::queue &);
};

inline std::vector<Test> tests;

#define TEST(name)                                                                                                     \
    void name(sycl::queue &);                                                                                          \
    const auto name##_is_listed = tests.emplace_back(Test{std::filesystem::path(__FILE__).stem(), #name, name});       \
    void name(sycl::queue &queue)

/// The line of the test that makes a check.
struct Line {
    Line(int number = __builtin_LINE()) : number(number) {}
    int number;
};

inline void expect(bool holds, const std::string &otherwise = "the condition is false", Line line = {}) {
    if (!holds) throw std::runtime_error("line " + std::to_string(line.number) + ": " + otherwise);
}

/// Holds every value of the scalar types exactly.
using Number = long double;

/// The tolerance is absolute below 1, and relative above.
inline void expect_near(Number found, Number expected, double tolerance, const std::string &what, Line line = {}) {
    if (found == expected || std::abs(found - expected) <= tolerance * std::max(std::abs(expected), Number(1))) return;
    std::ostringstream text;
    text.precision(20);
    text << what << " is " << found << ", not " << expected;
    expect(false, text.str(), line);
}

inline void expect_equal(Number found, Number expected, Line line = {}) {
    expect_near(found, expected, 0, "the value", line);
}

using Formula = std::function<Number(size_t)>;

template <class Values>
void expect_each(const Values &values, const Formula &formula, double tolerance = 0, Line line = {}) {
    for (size_t i = 0; i < values.size(); i++)
        expect_near(Number(values[i]), formula(i), tolerance, "element " + std::to_string(i), line);
}

inline Number sum(size_t from, size_t to, const Formula &formula) {
    Number total = 0;
    for (size_t i = from; i < to; i++) total += formula(i);
    return total;
}

inline Number zero(size_t) { return 0; }
inline Number counting(size_t i) { return i; }
/// From -50 to 50, in no simple order.
inline Number scattered(size_t i) { return int((i * i * 7 + i * 31) % 101) - 50; }

/// An array in shared USM. Kernels capture its `data`.
template <class T> struct Array {
    Array(sycl::queue &queue, size_t count, const Formula &formula = zero)
        : data(sycl::malloc_shared<T>(count, queue)), count(count), queue(queue) {
        for (size_t i = 0; i < count; i++) data[i] = T(formula(i));
    }
    Array(const Array &) = delete;
    ~Array() { sycl::free(data, queue); }

    size_t size() const { return count; }
    T &operator[](size_t i) const { return data[i]; }

    T *const data;
    const size_t count;
    sycl::queue &queue;
};

template <class T> std::vector<T> values(size_t count, const Formula &formula = zero) {
    std::vector<T> all(count);
    for (size_t i = 0; i < count; i++) all[i] = T(formula(i));
    return all;
}

/// Results of a kernel: for each of some expressions, its value in every work-item.
template <class T> struct Table {
    struct Writer {
        template <class... Results> void operator()(size_t item, Results... results) const {
            size_t column = 0;
            ((cells[column++ * items + item] = T(results)), ...);
        }
        T *cells;
        size_t items;
    };

    Table(sycl::queue &queue, size_t items) : cells(queue, 48 * items, scattered), items(items) {}
    Writer writer() const { return {cells.data, items}; }

    /// Checks the next expression.
    void expect_next(const Formula &formula, double tolerance = 0, Line line = {}) {
        expect_each(sycl::span<T>(&cells[checked++ * items], items), formula, tolerance, line);
    }

    Array<T> cells;
    size_t items, checked = 0;
};

/// A formula in the index `i`.
#define OF_I(...) [&](size_t i) -> Number { return __VA_ARGS__; }
