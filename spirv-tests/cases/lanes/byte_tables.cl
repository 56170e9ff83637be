// Tables of bytes of each size, a count of bits, a signed quotient and clamps that are spelled as choices.
//! uchar keys[1000] = i * 37 + i / 256
//! uchar table[256] = i * i / 3 + 5 * i
//! uchar out[7000] = 1
//! run look_up(out, keys, table) global 1000 times 3
//! expect out = i < 1000 ? table[keys[i]] : i < 2000 ? table[100 + keys[i % 1000] % 37]
//!     : i < 3000 ? (keys[i % 1000] % 16 < 10 ? 48 : 87) + keys[i % 1000] % 16
//!     : i < 4000 ? sum(k, 0, 8, keys[i % 1000] >> k & 1) : i < 5000 ? (keys[i % 1000] - 130) / 9
//!     : i < 6000 ? max(10, min(200, 3 * keys[i % 1000] - 300)) : keys[i % 1000] < 100 ? 100 : 50

constant char DIGITS[] = "0123456789abcdef";

kernel void look_up(global uchar *out, global const uchar *keys, constant uchar *table) {
    int id = get_global_id(0);
    uchar key = keys[id];
    int scaled = 3 * key - 300;
    out[id] = table[key];
    out[1000 + id] = table[100 + key % 37];
    out[2000 + id] = DIGITS[key & 15];
    out[3000 + id] = popcount(key);
    out[4000 + id] = (key - 130) / 9;
    out[5000 + id] = scaled < 10 ? 10 : scaled > 200 ? 200 : scaled;
    out[6000 + id] = key < 100 ? 100 : key > 50 ? 50 : key;
}
