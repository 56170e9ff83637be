// One round of Floyd and Warshall's algorithm.
kernel void shortest_paths(global int *out, global const int *distance, int n, int via) {
    int to = get_global_id(0), from = get_global_id(1);
    int detour = distance[from * n + via] + distance[via * n + to];
    if (detour < distance[from * n + to]) out[from * n + to] = detour;
}
