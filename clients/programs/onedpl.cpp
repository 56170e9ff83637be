// oneDPL's side of `algorithms.py`.
#include <oneapi/dpl/execution>

#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/numeric>

namespace dpl = oneapi::dpl;
using Number = uint32_t;

static sycl::queue *queue;
static Number *input, *output;
static size_t size;

static auto policy() { return dpl::execution::make_device_policy(*queue); }

extern "C" {

void load(const Number *numbers, size_t count) {
    queue = new sycl::queue(sycl::cpu_selector_v);
    size = count;
    input = sycl::malloc_device<Number>(size, *queue);
    output = sycl::malloc_device<Number>(size, *queue);
    queue->copy(numbers, input, size).wait();
}

void fetch(Number *numbers, size_t count) { queue->copy(output, numbers, count).wait(); }

size_t run_count(Number wanted) { return dpl::count(policy(), input, input + size, wanted); }

size_t run_reduce(Number start) { return dpl::reduce(policy(), input, input + size, start); }

size_t run_min_element(Number) { return dpl::min_element(policy(), input, input + size) - input; }

size_t run_find(Number wanted) { return dpl::find(policy(), input, input + size, wanted) - input; }

size_t run_transform(Number factor) {
    return dpl::transform(policy(), input, input + size, output, [=](Number x) { return x * factor + x / 3; }) - output;
}

size_t run_scan(Number) { return dpl::inclusive_scan(policy(), input, input + size, output) - output; }

size_t run_copy_if(Number limit) {
    return dpl::copy_if(policy(), input, input + size, output, [=](Number x) { return x < limit; }) - output;
}

size_t run_sort(Number count) {
    queue->copy(input, output, count).wait();
    dpl::sort(policy(), output, output + count);
    return count;
}
}
