// Promotions, shifts, compound assignments and vector components.
//! producers source clang-o0
// Clang's translator cannot write the `freeze` that its optimizer makes here.
//! int out[24] = -1
//! run check(out, int(1))
//! expect out = 2, -1, 0, 44, 1, 3, 0, -1, 1, 6, 2, -3, -1, 4, 3, 2, 7, -1, 0, 5, 12, 1, 3, 67305985

int bump(int *x) { *x += 10; return 1; }

kernel void check(global int *out, int one) {
    out[0] = one << 33 * one;
    out[1] = -one >> 40 * one;
    out[2] = -one < 1u;
    uchar small = 200;
    out[3] = small += 100 * one;
    bool flag = 0.5f * one;
    out[4] = flag++;
    int n = 2;
    n *= 1.5f * one;
    out[5] = n;
    out[6] = (int)(uchar)(256 * one);
    int2 spread = (int2)flag;
    out[7] = spread.y;
    out[8] = one || out[one << 28];
    char4 bytes = (char4)(3) << (char4)(9 * one);
    out[9] = bytes.z;
    out[10] = &out[3] - &out[one];
    out[11] = -7 * one / 2;
    out[12] = -7 * one % 2;
    int4 v = (int4)(1, 2, 3, 4);
    v.wzyx.lo = v.lo.yx * one;
    v.xy += (int2)(3, 1);
    out[13] = v.x, out[14] = v[one], out[15] = v.w;
    out[16] = ((int2)(-one, one) ? 7 : 8).x;
    out[17] = ((float2)(NAN) != (float2)(one)).x;
    out[18] = (!v).y;
    out[19] = (one - 1) ?: 5;
    int total = 1;
    total += bump(&total);
    out[20] = total;
    out[21] = sizeof(one ? 'a' : 1L) == 8;
    out[22] = ({ int t = one; t += 2; t; });
    out[23] = as_int((uchar4)(one, 2, 3, 4));
}
