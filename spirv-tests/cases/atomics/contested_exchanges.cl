// Compare-exchanges of one address, outside any loop. Each must fail only if memory holds another value.
//! int cells[2]
//! int wins[2]
//! run contest(cells, wins) global 100 local 50
//! expect cells = 0, 7
//! expect wins = 67, 1

kernel void contest(global int *cells, global int *wins) {
    int id = get_global_id(0);
    // These leave the cell as it is, so all that expect its value succeed.
    int expected = id % 3 == 1 ? id : 0;
    if (atomic_cmpxchg(cells, expected, 0) == expected) atomic_inc(wins);
    if (id % 5 != 0 && atomic_cmpxchg(cells + 1, 0, 7) == 0) atomic_inc(wins + 1);
}
