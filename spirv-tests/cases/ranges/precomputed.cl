// Work that is the same in every work-group comes from tables. Most kernels here compute a value twice: from the local
// id, which allows a table, and from a copy of that id in memory, which does not. The two must have the same bits.
//! int ids[192] = i % 48
//! float in[192] = 1 + i % 5
//! float out[192]
//! run window(in, out, float(9)) global 192 local 48 times 2
//! expect out within 1e-5 = in[i] * cos(0.125 * (i % 48)) * exp(-0.125 * (i % 48) / 9)
//! run window(in, out, float(2)) global 192 local 48 times 2
//! expect out within 1e-5 = in[i] * cos(0.125 * (i % 48)) * exp(-0.125 * (i % 48) / 2)
//! run window(in, out, float(2)) global 192 local 192
//! expect out within 1e-5 = in[i] * cos(0.125 * i) * exp(-0.125 * i / 2)
//! run plane(in, out) global 12, 16 local 3, 2
//! expect out within 1e-5 = in[i] * sin(i % 3 + 0.25 * (i / 12 % 2))
//! run plane(in, out) global 12, 16 local 2, 16
//! expect out within 1e-5 = in[i] * sin(i % 2 + 0.25 * (i / 12))
//! run blur(in, out, float(0.125)) global 192 times 2
//! expect out within 1e-5 = sum(j, 0, 40, in[(i + j) % 192] * exp(-0.125 * j))
//! run blur(in, out, float(0.5)) global 192 local 64
//! expect out within 1e-5 = sum(j, 0, 40, in[(i + j) % 192] * exp(-0.5 * j))
//! int same[192]
//! run branches(ids, same, float(0.5)) global 192 local 48 times 2
//! expect same = 1
//! run branches(ids, same, float(3e20)) global 192 local 48 times 2
//! expect same = 1
//! run loops(ids, same, int(3)) global 192 local 48 times 3
//! expect same = 1
//! float table[32] = i * 3
//! run stages(table, out) global 192 local 48 times 2
//! expect out = sum(s, 0, 5, (s + 1) * table[(47 - i % 48) % (1 << s) * (16 >> s)])
//! run add_one(table) global 32
//! run stages(table, out) global 192 local 48
//! expect out = sum(s, 0, 5, (s + 1) * (table[(47 - i % 48) % (1 << s) * (16 >> s)] + 1))
//! run guarded(ids, table, out) global 192 local 48 times 3
//! expect out = i % 48 < 6 ? table[i % 48 * (i % 48)] + 1 : _

kernel void window(global const float *in, global float *out, float width) {
    float phase = 0.125f * get_local_id(0);
    out[get_global_id(0)] = in[get_global_id(0)] * (cos(phase) * exp(-phase / width));
}

kernel void plane(global const float *in, global float *out) {
    size_t at = get_global_id(1) * 12 + get_global_id(0);
    out[at] = in[at] * sin(get_local_id(0) + 0.25f * get_local_id(1));
}

// The weights differ only from one iteration to the next.
kernel void blur(global const float *in, global float *out, float decay) {
    float sum = 0;
    for (int j = 0; j < 40; j++) sum += in[(get_global_id(0) + j) % 192] * exp(-decay * j);
    out[get_global_id(0)] = sum;
}

float by_cases(int id, float scale) {
    float x = id * scale;
    if (id % 3 == 0) return sin(x);
    if (id < 20) x = id & 1 ? exp(sin(x)) : log(x + 2);
    return tan(x);
}

kernel void branches(global const int *ids, global int *same, float scale) {
    int id = get_local_id(0), copy = ids[get_global_id(0)];
    bool is_above = cos(id * scale) > 0.25f;
    same[get_global_id(0)] = (as_int(by_cases(id, scale)) == as_int(by_cases(copy, scale))) &
                             (is_above == cos(copy * scale) > 0.25f);
}

// Counted loops in one that is not, side by side and nested, and a value that a loop carries out.
kernel void loops(global const int *ids, global int *same, int rounds) {
    int id = get_local_id(0), copy = ids[get_global_id(0)], all = 1;
    for (int round = 0; round < rounds; round++) {
        float carried = id, check = copy;
#pragma unroll 1
        for (int j = 0; j < 4; j++) carried = cos(carried + j), check = cos(check + j);
#pragma unroll 1
        for (int j = 0; j < 3; j++) {
            all &= as_int(sin(carried)) == as_int(sin(check));
#pragma unroll 1
            for (int k = 5; k > 0; k -= 2) all &= as_int(sin(id * k + j * 0.5f)) == as_int(sin(copy * k + j * 0.5f));
            all &= as_int(exp(id * 0.125f + round)) == as_int(exp(copy * 0.125f + round));
        }
    }
    same[get_global_id(0)] = all;
}

kernel void stages(constant float *table, global float *out) {
    local float shared[48];
    int me = get_local_id(0);
    float sum = 0, weight = 1;
    for (int span = 1; span < 32; span *= 2, weight++) {
        shared[me] = table[(me & (span - 1)) * (16 / span)];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += weight * shared[47 - me];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}

kernel void add_one(global float *table) { table[get_global_id(0)]++; }

// The work-items that return would read past the table's end, where memory is inaccessible.
kernel void guarded(global const int *ids, constant float *table, global float *out) {
    if (ids[get_global_id(0)] >= 6) return;
    out[get_global_id(0)] = table[get_local_id(0) * get_local_id(0)];
}
