// Private arrays that are too long to be zeroed or copied by straight code.
//! int keys[150] = i * 7 % 23
//! int out[150]
//! run count_uchar(keys, out) global 150 local 50 times 2
//! expect out = 3 + (keys[i] == i % 4)
//! run count_short(keys, out) global 150 local 50 times 2
//! expect out = 3 + (keys[i] == i % 4)
//! run count_int(keys, out) global 150 local 50 times 2
//! expect out = 3 + (keys[i] == i % 4)
//! run count_double(keys, out) global 150 local 50 times 2
//! expect out = 3 + (keys[i] == i % 4)
//! run some_clear(keys, out) global 150 times 2
//! expect out = keys[i] % 2 ? 1 : i + keys[i] + 1
//! run leave_early(keys, out) global 150 times 2
//! expect out = keys[i] % 5 + 1
//! run from_list(keys, out) global 150 times 2
//! expect out = keys[i] + 100 * (keys[i] == i % 23)
//! run across_barrier(keys, out) global 150 local 30
//! expect out = 1 + (keys[i] == i % 23)
//! run across_barrier(keys, out) global 150 local 1
//! expect out = 1 + (keys[i] == i % 23)
//! int records[19650] = i
//! int copies[19650]
//! run move_records(records, copies) global 150 times 2
//! expect copies = (149 - i / 131) * 131 + i % 131
//! run edit_records(keys, records, copies) global 150 times 2
//! expect copies = i % 131 == keys[i / 131] ? -i : i
//! run copy_rows(keys, records, out) global 150 times 2
//! expect out = i * 131 + keys[i] + 1000 * (keys[i] % 2)

// A second round would see what the first has left.
#define COUNT(TYPE)                                                     \
    kernel void count_##TYPE(global const int *keys, global int *out) { \
        int id = get_global_id(0), total = 0;                           \
        for (int round = 0; round < 3 + keys[0]; round++) {             \
            TYPE seen[131] = {0};                                       \
            seen[keys[id]]++;                                           \
            seen[130 - keys[id]]++;                                     \
            total += seen[130 - keys[id]] + (round == 2 ? seen[id % 4] : 0); \
        }                                                               \
        out[id] = total;                                                \
    }
COUNT(uchar)
COUNT(short)
COUNT(int)
COUNT(double)

typedef struct {
    int at[131];
} Record;

// The work-items that do not clear their array must keep it.
kernel void some_clear(global const int *keys, global int *out) {
    int id = get_global_id(0);
    Record own;
    for (int k = 0; k < 131; k++) own.at[k] = id + k;
    if (keys[id] % 2) own = (Record){0};
    own.at[keys[id]]++;
    out[id] = own.at[keys[id] + keys[0]];
}

// So must those that have left the loop.
kernel void leave_early(global const int *keys, global int *out) {
    int id = get_global_id(0);
    Record own;
    for (int round = 0; round <= keys[id] % 5; round++) {
        own = (Record){0};
        own.at[keys[id]] += round + 1;
    }
    out[id] = own.at[keys[id] + keys[0]];
}

constant Record counting = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22}};

kernel void from_list(global const int *keys, global int *out) {
    int id = get_global_id(0);
    Record own = counting;
    own.at[id % 23] += 100;
    out[id] = own.at[keys[id]];
}

kernel void across_barrier(global const int *keys, global int *out) {
    int id = get_global_id(0), seen[40] = {0};
    seen[keys[id]]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    seen[id % 23]++;
    out[id] = seen[keys[id]];
}

kernel void move_records(global const Record *from, global Record *to) {
    to[get_global_id(0)] = from[149 - get_global_id(0)];
}

kernel void edit_records(global const int *keys, global const Record *from, global Record *to) {
    int id = get_global_id(0);
    Record own = from[id];
    own.at[keys[id]] *= -1;
    to[id] = own;
}

// Between private arrays: as a whole, and at an offset that differs among the work-items.
kernel void copy_rows(global const int *keys, global const Record *from, global int *out) {
    int id = get_global_id(0);
    Record first = from[id], rows[2];
    rows[0] = first;
    first.at[keys[id]] += 1000;
    rows[1] = first;
    Record chosen = rows[keys[id] % 2];
    out[id] = chosen.at[keys[id]];
}
