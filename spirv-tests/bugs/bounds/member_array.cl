// Other compilers' SPIR-V does not keep the bounds of members.
//! producers source
//! int records[12]
//! run fill(records) global 2 fails

struct row { int cells[2]; };
struct record { int counts[2]; struct row rows[1]; int total, spare; };

kernel void fill(global struct record *records) {
    int me = get_global_id(0);
    struct record own = {0};
    own.counts[2 - me] = 1; // <- out-of-bounds: a member or row: write of 4 bytes at offset 8 of private variable `own`
    own.rows[0].cells[me] = own.counts[me];
    records[me].rows[me].cells[1] = own.rows[0].cells[1]; // <- out-of-bounds: offset 44 of buffer `records`
    atomic_inc(&records[me].counts[me + 1]); // <- out-of-bounds: atomic update
}
