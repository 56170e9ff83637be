// The distance to the nearest box, for packets of eight rays from the origin. A work-item has a share of the packets.
kernel void trace_packets(global float8 *distances, global const float8 *directions, global const float4 *boxes, int packets, int count) {
    int share = packets / get_global_size(0);
    for (int packet = get_global_id(0) * share; packet < (get_global_id(0) + 1) * share; packet++) {
        float8 x = 1 / directions[3 * packet], y = 1 / directions[3 * packet + 1], z = 1 / directions[3 * packet + 2];
        float8 nearest = 1000;
        for (int box = 0; box < count; box++) {
            float4 low = boxes[box], high = low + low.w * 0.1f;
            float8 enters = fmax(low.x * x, low.y * y), leaves = fmin(high.x * x, high.y * y);
            if (all(enters > leaves)) continue;
            enters = fmax(enters, low.z * z);
            leaves = fmin(leaves, high.z * z);
            nearest = select(nearest, enters, enters <= leaves && enters < nearest);
        }
        distances[packet] = nearest;
    }
}
