// A database's selection: each core packs the numbers of its matching rows at the front of its part of the output.
kernel void keep_in_range(global int *rows, global const float *column, int count, float low, float high) {
    int block = (count + get_global_size(0) - 1) / get_global_size(0);
    int first = get_global_id(0) * block, last = min(first + block, count), kept = first;
    for (int row = first; row < last; row++)
        if (column[row] >= low && column[row] < high) rows[kept++] = row;
    if (kept < last) rows[kept] = -1;
}
