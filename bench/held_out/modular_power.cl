kernel void modular_power(global ulong *out, ulong exponent, ulong modulus) {
    ulong base = get_global_id(0) % modulus, result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) result = result * base % modulus;
        base = base * base % modulus;
    }
    out[get_global_id(0)] = result;
}
