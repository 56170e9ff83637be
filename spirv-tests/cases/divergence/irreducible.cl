// Loops with two entries, which work-items choose between one by one or as a group.
//! int out[37]
//! run two_entries(out) global 37
//! expect out = 0, 11, 7, 198, 816, 4, 53, 47, 816, 924, 30, 28, 341, 28, 1288, 14, 49, 161, 154, 1926, 60, 70, 587,
//!   522, 6108, 24, 233, 227, 742, 2112, 91, 89, 881, 112, 7866, 34, 335
//! run duff(out) global 37
//! expect out = (i + 1) * i / 2 + i + 1
//! int grouped[24]
//! run with_barriers(grouped) global 24 local 6
//! expect grouped = 18, 20, 22, 18, 20, 22, 126, 110, 94, 72, 110, 148

kernel void two_entries(global int *out) {
    int id = get_global_id(0), value = id, left = id % 5 + 1;
    if (id % 2) goto second;
first:
    value = value * 3 + 1;
    if (value % 7 == 0) goto done;
second:
    value ^= left;
    if (--left) goto first;
done:
    out[id] = value;
}

kernel void duff(global int *out) {
    int count = get_global_id(0) + 1, rounds = (count + 2) / 3, total = 0, next = 0;
    switch (count % 3) {
    case 0: do { total += ++next;
    case 2:      total += ++next;
    case 1:      total += ++next;
            } while (--rounds);
    }
    out[get_global_id(0)] = total;
}

kernel void with_barriers(global int *out) {
    local int tile[6];
    int id = get_local_id(0), value = id, left = 3;
    tile[id] = 10 * id;
    if (get_group_id(0) % 2) goto read;
write:
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[id] = value;
read:
    barrier(CLK_LOCAL_MEM_FENCE);
    value += tile[(id + left) % 6];
    if (--left) goto write;
    out[get_global_id(0)] = value;
}
