// What clang accepts, and so what real kernels are written in.
#pragma once
#pragma something unknown
#define MAX(a, b) ({ typeof(a) _a = (a); __auto_type _b = (b); _a > _b ? _a : _b; })
#define SAY(format, args...) printf(format, ##args)
#define UNROLL _Pragma("unroll")
typedef unsigned int uint;
typedef float quad __attribute__((ext_vector_type(4)));
enum wide { SMALL = 1, HUGE = 0x100000000 };
enum { A, B = 5, C, };
struct node { global struct node *next, *children[2]; union { int i; struct { short lo, hi; }; float f; }; };
struct __attribute__((packed)) tight { char c; int i; double d; };
struct loose { char c; int i __attribute__((aligned(32))); bool b; char tail[]; };
#pragma pack(push, 2)
struct paired { char c; long l; };
#pragma pack(pop)
_Static_assert(sizeof(struct paired) == 10 && sizeof(struct { char c; long l; }) == 16, "packing");
#define HAS_TYPE(value, type) _Generic(value, type: 1, default: 0)
_Static_assert(HAS_TYPE(clamp(0.5f, 0, 1), float) && HAS_TYPE(clamp(1L, 0, 1), long) && HAS_TYPE(sqrt(2), float), "");
_Static_assert(sizeof(__UINT16_TYPE__) == __SIZEOF_SHORT__ && __INT_MAX__ == INT_MAX && __FLT_DIG__ == 6, "");
struct opaque;
;;
constant struct tight tights[] = { { 1, 2, 3.0 }, [3] = { .d = 4 } };
constant char *constant names[] = { "one", "two" "three", 0 };
constant float4 corners[2] = { (float4)(1.0f) * 2, { 1, 2, 3, 4 } };
constant union { float f; uchar b[4]; } one = { 1.0f };
constant int long_table[70000] = { 1, 2, [69999] = 3 };
constant int *constant second = &long_table[1];

__attribute__((overloadable)) int twice(int x) { return 2 * x; }
__attribute__((overloadable)) float twice(float x) { return 2 * x; }
inline int plain(int x) { return x ?: 7; }
static inline __attribute__((always_inline, unused)) struct tight make(int i) { return (struct tight){ .i = i }; }
__attribute__((noinline)) bool odd(const int values[static 2], global struct opaque *unused) { return values[1] & 1; }
int elsewhere(int);

int duff(int n, global int *to) {
    int rounds = (n + 3) / 4;
    switch (n % 4) {
        case 0: do { *to++ = 0;
        case 3: *to++ = 3;
        case 1 ... 2: *to++ = 2; } while (--rounds > 0);
    }
    goto second;
first:
    return rounds;
second:
    rounds += n;
    goto first;
    return 0;
}

kernel __attribute__((reqd_work_group_size(8, 4, 1), vec_type_hint(float4)))
void inner(global int *__restrict__ out, __const struct tight by_value) { *out = by_value.i; }

kernel void outer(global int *out, global struct node *list, global float3 *points, local struct loose *shared, int n) {
    const int length = 4;
    const float weights[length] = { 0.5f, 0.25f };
    int grid[2][3] = { 1, 2, 3, { n } };
    char text[8] = "abc";
    local float tile[4][4];
    constant int limit = 3;
    quad q = { 1, 2 };
    float8 wide = (float8)(q, q.wzyx);
    wide.even.hi = wide.s70 + (float2)(n);
    wide[n & 7] += weights[n & 3];
    points[n].zx = wide.lo.xy;
    points[0].y++;
    tile[n][1] = points[1].hi.x;
    int4 mask = q < 2.0f && !(q == 0);
    q = mask ? q : -q;
    UNROLL for (int i = 0; i < limit; i++) out[i] = grid[i & 1][i] + text[i] << n;
#pragma unroll 1
    while (list && list->next != NULL) { list->lo += list->children[1]->hi; list = list->next; }
    *list = list[1];
    shared->b = shared->tail[n];
    out[4] = MAX(n, twice(n)) + twice(1.5f) + plain(n) + make(n).i + odd(grid[1], 0) + elsewhere(HUGE >> 32);
    out[5] = tights[n].i + names[n][0] + corners[n].w + one.b[3] + *second + duff(n, out) + (out - &out[n]);
    out[6] = __builtin_clz(n) + __builtin_bswap32(n) + __builtin_expect(n, 0) + (min)(n, C) + __builtin_fabsf(q.x);
    out[7] = as_int3(q).z + as_int4(points[2]).x + as_char4(n).y + (n > 1 && out[n] ? 1 : n / 2);
    n ? SAY("%d %v4hlf %s\n", n, q, __func__) : SAY("none\n");
    n > 3 ? (void)0 : inner(out, make(1));
    _Static_assert(sizeof(struct tight) == 13 && sizeof(struct loose) == 64 && sizeof(HUGE) == 8, "layout");
    _Static_assert(__builtin_offsetof(struct node, hi) == 26 && vec_step(float3) == 4, "layout");
}
