// A sub-group for each row.
kernel void sub_group_norms(global float *norms, global const float *matrix, int columns) {
    for (uint row = get_sub_group_id(); row < 32; row += get_num_sub_groups()) {
        size_t index = get_group_id(0) * 32 + row;
        float sum = 0;
        for (uint j = get_sub_group_local_id(); j < columns; j += get_sub_group_size())
            sum += matrix[index * columns + j] * matrix[index * columns + j];
        sum = sub_group_reduce_add(sum);
        if (get_sub_group_local_id() == 0) norms[index] = sqrt(sum);
    }
}
