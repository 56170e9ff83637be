// Looks for each key in an unsorted table, and stops at the first match.
kernel void find_keys(global int *positions, global const int *keys, int key_count, global const int *table, int size) {
    for (int k = get_global_id(0); k < key_count; k += get_global_size(0)) {
        int key = keys[k], at = 0;
        while (at < size && table[at] != key) at++;
        positions[k] = at < size ? at : -1;
    }
}
