// How many bytes each page shares with its older copy before the first change.
kernel void common_prefixes(global uint *lengths, global const uchar *newer, global const uchar *older, uint pages,
                            uint page_size) {
    uint core = get_global_id(0), cores = get_global_size(0);
    for (uint page = pages * core / cores; page < pages * (core + 1) / cores; page++) {
        global const uchar *a = newer + page * page_size, *b = older + page * page_size;
        uint length;
        for (length = 0; length < page_size; length++)
            if (a[length] != b[length]) break;
        lengths[page] = length;
    }
}
