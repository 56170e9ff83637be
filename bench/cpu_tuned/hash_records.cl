uint stir(uint hash, uint word) {
    return rotate(hash ^ (word * 0x9e3779b1u), 13u) * 5 + 0x7f4a7c15u;
}

// Each core hashes a run of fixed-size records, one after another.
kernel void hash_records(global uint *hashes, global const uint *records, uint count, uint words) {
    uint block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (uint r = first; r < min(first + block, count); r++) {
        global const uint *record = records + (size_t)r * words;
        uint hash = words;
        for (uint w = 0; w < words; w++) hash = stir(hash, record[w]);
        hash = (hash ^ (hash >> 16)) * 0x2c1b3c6du;
        hashes[r] = hash ^ (hash >> 15);
    }
}
