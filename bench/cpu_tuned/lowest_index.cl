// Where each core's part of the array is least. The first of equal values wins.
kernel void lowest_index(global uint *where, global const float *values, uint count) {
    uint block = (count + get_global_size(0) - 1) / get_global_size(0);
    uint first = get_global_id(0) * block, last = min(first + block, count);
    uint best = first;
    float lowest = INFINITY;
    for (uint i = first; i < last; i++) {
        if (values[i] < lowest) {
            lowest = values[i];
            best = i;
        }
    }
    where[get_global_id(0)] = best;
}
