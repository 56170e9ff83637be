// A database's filtered sum over columns of different widths: what the discounts on small orders cost in a period.
kernel void sum_discounts(global long *totals, global const int *prices, global const ushort *days,
                          global const uchar *discounts, global const uchar *quantities, ulong rows, int from,
                          int until) {
    size_t core = get_global_id(0), cores = get_global_size(0), end = rows * (core + 1) / cores;
    long total = 0;
    for (size_t row = rows * core / cores; row < end; row++) {
        bool wanted = (days[row] >= from) & (days[row] < until) & (discounts[row] >= 3) & (quantities[row] < 24);
        if (wanted) total += (long)prices[row] * discounts[row];
    }
    totals[core] = total;
}
