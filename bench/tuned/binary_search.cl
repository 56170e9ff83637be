kernel void binary_search(global int *found, global const int *sorted, global const int *wanted, int n) {
    int key = wanted[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    found[get_global_id(0)] = low;
}
