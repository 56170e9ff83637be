// So many ways out of a loop, and into one block, that the variables travel through memory.
//! int stop[70] = i * 5 % 67
//! int out[70]
//! run breaks(stop, out, int(3)) global 70
//! expect out = sum(k, 0, 60, k <= stop[i] ? k % 20 + 1 : 0) + (stop[i] < 60 ? stop[i] % 20 * 1000 : -1000)
//! run continues(stop, out, int(3)) global 70
//! expect out = sum(j, 0, 3, sum(k, 0, 20, k <= (stop[i] + j) % 25 ? k + 1 : 0))
//! run nested(stop, out, int(3)) global 70
//! expect out = sum(k, 0, 120, k <= 2 * stop[i] && (k % 20 + i) % 2 == 0 ||
//!   i % 2 == 1 && k % 2 == 1 ? k % 20 + 1 : 0)

#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) F(16) F(17) F(18) F(19)
#define DECLARE(N) int v##N = 0;
#define WEIGH(N) +v##N * (N + 1)

kernel void breaks(global int *stop, global int *out, int rounds) {
    int id = get_global_id(0), where = -1;
    EACH(DECLARE)
#define STEP(N) v##N++; if (stop[id] == 20 * round + N) { out[id] = where = N; break; }
    for (int round = 0; round < rounds; round++) { EACH(STEP) }
    out[id] = 1000 * where EACH(WEIGH);
}

kernel void continues(global int *stop, global int *out, int rounds) {
    int id = get_global_id(0);
    EACH(DECLARE)
#define SKIP(N) v##N++; out[id] = N; if ((stop[id] + rounds) % 25 == N) continue;
    while (rounds--) { EACH(SKIP) }
    out[id] = 0 EACH(WEIGH);
}

// Odd work-items never meet their test.
kernel void nested(global int *stop, global int *out, int rounds) {
    int id = get_global_id(0);
    EACH(DECLARE)
#define LEAVE(N) if ((id + N) % 2 == 0) { v##N++; if (2 * stop[id] == 20 * round + N) goto end; }
    for (int outer = 0; outer < rounds; outer++)
        for (int round = 2 * outer; round < 2 * outer + rounds - 1; round++) { EACH(LEAVE) }
end:
    out[id] = 0 EACH(WEIGH);
}
