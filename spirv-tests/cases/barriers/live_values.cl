// What a work-item holds before a barrier is its own after it, though the memory that it came from has changed.
//! int data[40] = i * 3
//! long out[40]
//! run keep(data, out) global 40 local 20
//! expect out = i * 3 + (i % 3 ? 1000 : 0) + (i + i % 4) * 10000 + (i << 33) + char(i * 9)

kernel void keep(global int *data, global long *out) {
    size_t id = get_global_id(0);
    int loaded = data[id], array[4];
    for (int k = 0; k < 4; k++) array[k] = id + k;
    int *pointer = &array[id % 4];
    bool flag = id % 3;
    long wide = (long)id << 33;
    char narrow = id * 9;
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[id ^ 1] = -1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[id] = loaded + (flag ? 1000 : 0) + *pointer * 10000 + wide + narrow;
}
