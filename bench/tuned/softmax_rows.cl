// A work-group for each row.
kernel void softmax_rows(global float *out, global const float *in, int columns) {
    int me = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    float largest = -INFINITY, sum = 0;
    for (int j = me; j < columns; j += size) largest = fmax(largest, in[j]);
    largest = work_group_reduce_max(largest);
    for (int j = me; j < columns; j += size) sum += exp(in[j] - largest);
    sum = work_group_reduce_add(sum);
    for (int j = me; j < columns; j += size) out[j] = exp(in[j] - largest) / sum;
}
