typedef struct {
    uint network, mask;
    ushort first_port, last_port;
} Rule;

// The first rule of a firewall that each packet matches, or the number of rules.
kernel void filter_packets(global int *verdicts, global const uint2 *packets, global const Rule *rules, int count, int rule_count) {
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
        uint address = packets[i].x, port = packets[i].y & 0xffff;
        int rule = 0;
        for (; rule < rule_count; rule++) {
            Rule candidate = rules[rule];
            if (((address ^ candidate.network) & candidate.mask) == 0 && port >= candidate.first_port && port <= candidate.last_port) break;
        }
        verdicts[i] = rule;
    }
}
