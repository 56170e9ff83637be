// `j >= z` always holds when `z` is 0. Only the second test then ends the inner loop, and rows overlap.
//! int rows[1024] = i % 7
//! uint digest[1] = 0
//! run overlap(rows, int(64), int(20))
//! run summarize(digest, rows)
//! expect digest = 507196119

kernel void overlap(global int *out, int rows, int most) {
    for (int y = 0; y < rows; y++)
#pragma nounroll
        for (uint z = 0; z < 2; z++) {
            int c = 0;
            for (uint j = 3; j >= z && c < most; j--, c++) out[y * 8 + c] = out[y * 8 + c] * 3 + y;
        }
}

kernel void summarize(global uint *digest, global const int *rows) {
    for (int i = 0; i < 1024; i++) *digest = *digest * 31 + rows[i];
}
