// Counts the random points that fall in a circle.
kernel void philox_pi(global uint *hits, int draws) {
    uint inside = 0;
    for (int n = 0; n < draws; n++) {
        uint4 c = (uint4)(get_global_id(0), n, 0, 0);
        uint2 key = (uint2)(1234, 5678);
        for (int round = 0; round < 10; round++) {
            c = (uint4)(mul_hi(0xCD9E8D57u, c.z) ^ c.y ^ key.x, 0xCD9E8D57u * c.z,
                        mul_hi(0xD2511F53u, c.x) ^ c.w ^ key.y, 0xD2511F53u * c.x);
            key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
        }
        c >>= 17;
        inside += (c.x * c.x + c.y * c.y < 1u << 30) + (c.z * c.z + c.w * c.w < 1u << 30);
    }
    hits[get_global_id(0)] = inside;
}
