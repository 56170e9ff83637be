// Tables that are permuted in registers: of each element size, of odd lengths, and parts of a larger one.
//! uint keys[70] = i * 2654435761
//! short shorts[6] = -1000 * i
//! double doubles[5] = i + 0.5
//! float pairs[14] = i * i
//! int words[700] = 3 * i
//! double out[350]
//! run look_up(keys, shorts, doubles, pairs, words, out) global 70 times 3
//! expect out = i % 5 == 0 ? 97 + keys[i / 5] % 7 : i % 5 == 1 ? shorts[keys[i / 5] % 6]
//!     : i % 5 == 2 ? doubles[keys[i / 5] % 5]
//!     : i % 5 == 3 ? pairs[keys[i / 5] % 7 * 2] - pairs[keys[i / 5] % 7 * 2 + 1]
//!     : words[401 + (keys[i / 5] >> 24)] + words[keys[i / 5] % 3]

constant char letters[7] = {'a', 'b', 'c', 'd', 'e', 'f', 'g'};

kernel void look_up(global uint *keys, constant short *shorts, global double *doubles, global float2 *pairs,
                    global int *words, global double *out) {
    uint key = keys[get_global_id(0)];
    out += 5 * get_global_id(0);
    out[0] = letters[key % 7];
    out[1] = shorts[key % 6];
    out[2] = doubles[key % 5];
    out[3] = pairs[key % 7].x - pairs[key % 7].y;
    out[4] = words[401 + (key >> 24)] + words[(int)(key % 3 + 9) - 9];
}
