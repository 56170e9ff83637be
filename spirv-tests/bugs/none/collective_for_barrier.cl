//! int cells[4]
//! int out[4]
//! run rotate_cells(cells, out) global 4 local 4
//! expect out = 6 + (i + 1) % 4

kernel void rotate_cells(global int *cells, global int *out) {
    int me = get_local_id(0);
    cells[me] = me;
    int total = work_group_reduce_add(me);
    out[me] = total + cells[(me + 1) % 4]; // <- strict race
}
