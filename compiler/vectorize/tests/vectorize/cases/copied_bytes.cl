//! show code

// Four bytes that keep their places are stored as the word that was loaded. In another order they need shifts.
kernel void in_place(global uchar4 *out, global const uchar4 *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void swapped(global uchar4 *out, global const uchar4 *in) { out[get_global_id(0)] = in[get_global_id(0)].zyxw; }
