// One pointer leads to another address space in each work-item.
//! int data[36] = 1
//! int out[36]
//! run spaces(data, out) global 36 local 18
//! expect out = 1321 + i, 2321 + 10 * i, 4321 + 100 * i
//! expect data = 1 + i, 1, 1

__attribute__((noinline)) void add(int *to, int amount) { *to += amount; }

kernel void spaces(global int *data, global int *out) {
    local int tile[18];
    int id = get_global_id(0), mine = 3;
    tile[get_local_id(0)] = 2;
    int *pointer = id % 3 == 0 ? (int *)&data[id] : id % 3 == 1 ? (int *)&tile[get_local_id(0)] : (int *)&mine;
    add(pointer, id);
    int space = (to_global(pointer) != 0) + 2 * (to_local(pointer) != 0) + 4 * (to_private(pointer) != 0);
    out[id] = data[id] + 10 * tile[get_local_id(0)] + 100 * mine + 1000 * space;
}
