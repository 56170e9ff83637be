// Strided copies in both directions, of more elements than there are work-items.
//! short in[120] = i
//! short out[80] = -1
//! run transfer(in, out) global 3, 2 local 3, 2
//! expect out = i / 2 % 2 ? -1 : i / 4 * 6 + i % 2

kernel void transfer(global short2 *in, global short2 *out) {
    local short2 tile[20];
    event_t event = async_work_group_strided_copy(tile, in, 20, 3, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(out, tile, 20, 2, 0);
    wait_group_events(1, &event);
}
