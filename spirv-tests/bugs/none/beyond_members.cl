//! producers source
//! int lists[8] = i
//! int out[2]
//! run walk(lists, out) global 2
//! expect out = 21 + i

struct list { int length, items[1]; };
struct halves { int low[2], high[2]; };

int sum(const int *numbers, int count) {
    int total = 0;
    for (const int *end = numbers + count; numbers < end; numbers++) total += *numbers; // <- strict out-of-bounds
    return total;
}

kernel void walk(global struct list *list, global int *out) {
    size_t me = get_global_id(0);
    struct halves both = {{1, 2}, {3, 4}};
    int grid[2][2] = {{1, 2}, {3, 4}};
    int total = sum(both.low, 4) + ((struct halves *)&both.low)->high[1];
    total += list->items[2 + me]; // <- strict out-of-bounds
    total += grid[0][3 - me]; // <- strict out-of-bounds
    global int *middle = (global int *)list + 1;
    total += middle[me - 1]; // <- strict out-of-bounds
    total += vload2(me - 1, middle + 1).x * 0; // <- strict out-of-bounds
    out[me] = total;
}
