// Loops that read until they find something. The last of them ends at the buffer's last byte, before an unmapped page,
// and the limit that it is given lies far beyond.
//! uchar text[8192] = i == 8191 ? 0 : i == 4100 || i == 37 ? 10 : 65 + i % 26
//! int words[2048] = i
//! int out[40 * 4] = -1
//! run search(out, text, words, int(100000)) global 40
//! expect out = i % 4 == 0 ? 8191 : i % 4 == 1 ? (i / 4 <= 37 ? 37 : 4100) : i % 4 == 2 ? 2047 : i / 4

kernel void search(global int *out, global const uchar *text, global const int *words, int limit) {
    int start = get_global_id(0), i = start;
    while (text[i]) i++;
    out[4 * start] = i;
    global const uchar *p = text + start;
    while (*p != 10) p++;
    out[4 * start + 1] = p - text;
    for (i = start; i < limit; i++)
        if (words[i] == 2047) break;
    out[4 * start + 2] = i;
    for (i = 2047 - start; words[i] != start; i--);
    out[4 * start + 3] = i;
}
