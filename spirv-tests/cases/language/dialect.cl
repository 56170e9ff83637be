// What clang adds to OpenCL C computes what it does under clang.
//! options -cl-std=CL1.2 -D NAME(x)=#x -DSTEP=total+=2;
//! long out[13] = -1
//! run check(out, int(3))
//! expect out = 4, 6, 1099511627779, 196610, 22, 1, 5, 32, 1, 99, 2, 7, 6

#pragma once
#pragma anything at all
#define LARGER(a, b) ({ __typeof__(a) first = (a), second = (b); first > second ? first : second; })
#define CALL(function, arguments...) function(arguments)

enum wide { TERA = 1UL << 40 };
enum narrow : uchar { SMALL = 200 };
struct halves { union { uint whole; struct { ushort low, high; }; }; };;
struct __attribute__((packed)) tight { char c; int i; };
struct loose { char c __attribute__((aligned(32))); };

__attribute__((overloadable)) int kind(int x) { return 2; }
__attribute__((overloadable, noinline)) int kind(float x) { return 20; }
static inline __attribute__((always_inline, unheard_of(1, "two"))) int sum(int a, int b) { return a + b; };

kernel void check(global long *__restrict__ out, __const int n) {
    int count = n, total = 0;
    out[0] = LARGER(++count, 2);
    out[1] = CALL(sum, n, n);
    out[2] = TERA + n;
    out[3] = (struct halves){.low = 2, .high = n}.whole;
    out[4] = kind(n) + kind(0.5f);
    out[5] = sizeof(enum narrow);
    out[6] = sizeof(struct tight);
    out[7] = sizeof(struct loose);
    {
#pragma clang fp contract(off)
        float near_one = 1 + n * 0x1p-13f;
        out[8] = near_one * near_one - near_one * near_one == 0;
    }
    out[9] = NAME(abc)[2];
    STEP
    out[10] = total;
    struct tight old = {i: 7};
    int excess = {old.i, 8};
    out[11] = excess;
#pragma unroll
    for (int i = 0; i < 2; i++) total += 2;
    out[12] = total;
}
