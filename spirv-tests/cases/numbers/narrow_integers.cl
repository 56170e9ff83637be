//! char a[67] = i * 37
//! ushort b[67] = i * 4099
//! char bytes[67]
//! ushort shorts[67]
//! int words[268]
//! run narrow(a, b, bytes, shorts, words) global 67
//! expect bytes = a[i] * a[i] + (a[i] >> 3)
//! expect shorts = min(b[i] + 40000, 65535) / 7
//! expect words = a[i / 4] < uchar(b[i / 4]), a[i / 4] % 5, min(max(short(b[i / 4]), -128), 127),
//!   uchar(a[i / 4]) * 200 >> 8

kernel void narrow(global char *a, global ushort *b, global char *bytes, global ushort *shorts, global int *words) {
    int id = get_global_id(0);
    bytes[id] = a[id] * a[id] + (a[id] >> 3);
    shorts[id] = add_sat(b[id], (ushort)40000) / 7;
    words[4 * id] = a[id] < (uchar)b[id];
    words[4 * id + 1] = a[id] % 5;
    words[4 * id + 2] = convert_char_sat((short)b[id]);
    words[4 * id + 3] = mul_hi((uchar)a[id], (uchar)200);
}
