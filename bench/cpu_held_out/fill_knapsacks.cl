#define MOST_CAPACITY 2047

// The 0/1 knapsack problem by dynamic programming. A work-item has one set of goods, each a weight and a value.
kernel void fill_knapsacks(global int *values, global const int2 *goods, int count, int capacity) {
    int best[MOST_CAPACITY + 1] = {0};
    goods += get_global_id(0) * count;
    for (int i = 0; i < count; i++) {
        int weight = goods[i].x, value = goods[i].y;
        // Downwards, so that nothing is packed twice.
        for (int room = capacity; room >= weight; room--) best[room] = max(best[room], best[room - weight] + value);
    }
    values[get_global_id(0)] = best[capacity];
}
