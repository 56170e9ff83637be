// A work-group for each row, in double precision.
kernel void gemv_groups(global double *y, global const double *matrix, global const double *x, int columns,
                        local double *partial) {
    int me = get_local_id(0), row = get_group_id(0);
    double sum = 0;
    for (int j = me; j < columns; j += get_local_size(0)) sum += matrix[row * columns + j] * x[j];
    partial[me] = sum;
    for (int gap = 1; gap < get_local_size(0); gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me % (2 * gap) == 0) partial[me] += partial[me + gap];
    }
    if (me == 0) y[row] = partial[0];
}
