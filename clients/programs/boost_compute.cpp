// Boost.Compute's side of `algorithms.py`.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>

namespace compute = boost::compute;
using compute::lambda::_1;
using Number = cl_uint;

static compute::vector<Number> *input, *output;

// Waits for the algorithm that wrote the output up to `end`.
static size_t written(compute::vector<Number>::iterator end) {
    compute::system::finish();
    return end - output->begin();
}

extern "C" {

void load(const Number *numbers, size_t count) {
    input = new compute::vector<Number>(numbers, numbers + count);
    output = new compute::vector<Number>(count);
}

void fetch(Number *numbers, size_t count) { compute::copy_n(output->begin(), count, numbers); }

size_t run_count(Number wanted) { return compute::count(input->begin(), input->end(), wanted); }

size_t run_reduce(Number start) {
    Number sum;
    compute::reduce(input->begin(), input->end(), &sum);
    return start + sum;
}

size_t run_min_element(Number) { return compute::min_element(input->begin(), input->end()) - input->begin(); }

size_t run_find(Number wanted) { return compute::find(input->begin(), input->end(), wanted) - input->begin(); }

size_t run_transform(Number factor) {
    return written(compute::transform(input->begin(), input->end(), output->begin(), _1 * factor + _1 / 3));
}

size_t run_scan(Number) { return written(compute::inclusive_scan(input->begin(), input->end(), output->begin())); }

size_t run_copy_if(Number limit) {
    return written(compute::copy_if(input->begin(), input->end(), output->begin(), _1 < limit));
}

size_t run_sort(Number count) {
    auto end = compute::copy_n(input->begin(), count, output->begin());
    compute::sort(output->begin(), end);
    return written(end);
}
}
