// Loops that neighbouring work-items leave at very different times, so that a lane runs many work-items in one loop.
//! int turns[777] = i % 7 == 0 ? 90 - i % 31 : i % 3
//! int out[777] = -1
//! int firsts[1554] = -1
//! int total[1] = 0
//! run uneven(out, total, turns, int(770)) global 777
//! expect out = i >= 770 ? -1 : i % 5 == 4 ? -2 : 3 * i + turns[i] * (turns[i] - 1) / 2 + (turns[i] > 0 ? 1000 * ((turns[i] - 1) / 4 * 4) : 0)
//! expect total = sum(k, 0, 770, k % 5 == 4 ? 0 : turns[k])
//! run search(firsts, turns) global 772, 2 offset 5, 0
//! expect firsts = i % 777 < 5 ? -1 : turns[i % 777] > 70 + i / 777 ? 500 + i % 777 : turns[i % 777] + i / 777

// Values from ahead of the loop, a private array and an atomic must all stay with their work-item.
kernel void uneven(global int *out, global int *total, global const int *turns, int n) {
    int id = get_global_id(0), sum = 0, kept[4];
    if (id >= n) return;
    if (id % 5 == 4) {
        out[id] = -2;
        return;
    }
    int thrice = 3 * id;
    for (int k = 0; k < 4; k++) kept[k] = 0;
    for (int turn = 0; turn < turns[id]; turn++) {
        sum += turn;
        kept[turn % 4] = turn;
        atomic_inc(total);
    }
    out[id] = thrice + sum + 1000 * kept[0];
}

// Two ways out, in a range with an offset and two rows.
kernel void search(global int *firsts, global const int *turns) {
    int x = get_global_id(0), y = get_global_id(1), turn = 0;
    for (; turn != turns[x]; turn++) {
        if (turn >= 70 + y) {
            firsts[777 * y + x] = 500 + x;
            return;
        }
    }
    firsts[777 * y + x] = turn + y;
}
