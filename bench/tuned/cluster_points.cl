// The nearest centre for points that are stored one after another.
kernel void cluster_points(global int *label, global const float *points, constant float *centres, int count, int dims) {
    int i = get_global_id(0);
    float shortest = MAXFLOAT;
    for (int c = 0; c < count; c++) {
        float distance = 0;
        for (int d = 0; d < dims; d++) distance += pow(points[i * dims + d] - centres[c * dims + d], 2.0f);
        if (distance < shortest) {
            shortest = distance;
            label[i] = c;
        }
    }
}
