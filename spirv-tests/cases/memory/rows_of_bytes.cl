// Each work-item walks along its own bytes, a strip of them at a time, and the rows differ in length.
//! uchar text[2500] = i * i >> 3
//! uint out[20]
//! run weigh(text, out, int(125)) global 20 times 3
//! expect out = sum(k, 0, 125 - 6 * i, text[i * 125 + k] * (k + 1))

kernel void weigh(global uchar *text, global uint *out, int length) {
    int id = get_global_id(0);
    uint sum = 0;
    for (int k = 0; k < length - 6 * id; k++) sum += text[id * length + k] * (k + 1);
    out[id] = sum;
}
