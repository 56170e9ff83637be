// The root of each node in a forest. Neighbouring nodes lie at very different depths.
kernel void find_roots(global int *roots, global const int *parents) {
    int node = get_global_id(0);
    while (parents[node] != node) node = parents[node];
    roots[get_global_id(0)] = node;
}
