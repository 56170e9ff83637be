// Loops in which most iterations do nothing. The text ends at an unmapped page.
//! uchar text[4096] = i == 4095 || i % 333 == 7 || i / 40 == 50 ? 10 : 65 + i % 26
//! int lines[64] = -1
//! int notes[6] = -1
//! uchar marked[4096] = i % 100 == 3 ? 1 : 0
//! run line_ends(lines, text, int(4096))
//! expect lines = 7, 332, 332, 332, 332, 332, 327, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
//!   0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 298, 332, 332, 332, 332, 332, 91, -1, -1, -1, -1, -1, -1, -1, -1,
//!   -1, -1, -1
//! run last_matches(notes, text, int(4090))
//! expect notes = 4003, 65, -1, 4072, 1, 0
//! run spreading(marked, int(4095))
//! expect marked = i % 100 >= 3 && i % 100 < 8 ? i % 100 - 2 : 0

kernel void line_ends(global int *out, global const uchar *text, int n) {
    int count = 0, start = 0;
    for (int i = 0; i < n; i++)
        if (text[i] == 10) {
            out[count++] = i - start;
            start = i + 1;
        }
}

kernel void last_matches(global int *out, global const uchar *text, int n) {
    int line = -1, next = -1, absent = -1, other = -1, bad = 0, worse = 0;
    for (int i = 0; i < n; i++) {
        int following = text[i + 1];
        if (text[i] == 10) line = i, next = following;
        if (text[i] == 11) absent = i;
        other = text[i] != 'Q' ? other : i;
    }
    for (int i = 0; i < n; i++) {
        if (text[i] < 32) bad = 1;
        if (text[i] > 200) worse = 1;
    }
    out[0] = line, out[1] = next, out[2] = absent, out[3] = other, out[4] = bad, out[5] = worse;
}

// A busy iteration makes the next one busy, which had looked idle.
kernel void spreading(global uchar *a, int n) {
    for (int i = 0; i < n; i++)
        if (a[i] && a[i] < 5) a[i + 1] = a[i] + 1;
}
