// The first three loads take no gather. In the fourth an active and an inactive lane may share an element, and the last is
// spread too far.
//! prefer vectors
//! show operations
#define ID (int)get_local_id(0)
#define LANE (int)get_sub_group_local_id()

kernel void all_active(global int *in, global int *out) { out[ID] = in[ID - LANE / 3]; }
kernel void in_local_memory(local int *in, global int *out) { if (out[ID]) out[ID] = in[ID - LANE / 3]; }
kernel void one_lane_each(global int *in, global int *out) { if (out[ID]) out[ID] = in[ID + LANE / 3]; }
kernel void some_inactive(global int *in, global int *out) { if (out[ID]) out[ID] = in[ID - LANE / 3]; }
kernel void far_apart(global int *in, global int *out) { out[ID] = in[ID + LANE * LANE]; }
