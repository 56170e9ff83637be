#define CHECKED(x) x + 1
#define SAME(x) x
#define DEBUG 0
struct packet { int head[2]; int tail[1]; };
int g(int x);

void conditions(int x, int y) {
    if (x = 1) g(0); // -Wparentheses
    while (x = g(x)) g(0); // -Wparentheses
    for (; x = y;) g(0); // -Wparentheses
    if ((x = 1)) g(0);
    if (1 ? (x = 1) : (y = 2)) g(0);
    g(x & 1 == 0); // -Wparentheses
    g(x < 1 | y); // -Wparentheses
    g((x & 1) == 0);
    g(x & (y == 0));
    g(x == 1 & y == 0);
    g(x == 1 & y == 0 & x == 2);
}

void indices(global struct packet *p, int x) {
    int a[4] = {0}, m[2][3] = {{0}};
    a[4] = 1; // -Warray-bounds
    g(a[-1]); // -Warray-bounds
    m[2][x]++; // -Warray-bounds
    g(p->head[2]); // -Warray-bounds
    g(p->tail[2] + a[3] + (&a[4] - a) + sizeof a[9] + *(a + 4 - x));
    g(DEBUG ? a[4] : DEBUG && a[5]);
    if (DEBUG) a[4] = 1;
}

void operands(int x, float f, long wide) {
    const int none = 0;
    g(x / 0); // -Wdivision-by-zero
    x %= none; // -Wdivision-by-zero
    g(f / 0 + x / 0.0f + (none ? x / none : 0));
    g(x << 32); // -Wshift-count-overflow
    x >>= -1; // -Wshift-count-negative
    g((wide << 32) + ((char)x << 31));
    return;
    g(x / 0);
}

// Clang does not know these values, though they serve as constants here.
void unfolded(int x) {
    const int table[2] = {0, 1}, first = table[0], converted = convert_int(0.5f), copy = converted;
    int a[2] = {0};
    g(x / convert_int(0.5f) + x / convert_int(0) + x / as_int(0.0f) + x / first + x / converted + x % (2 * copy));
    g(x / (0.0f / 0.0f < 0) + x / (short)(int)1e20f + a[convert_int(2)]);
    uchar c = convert_int(256);
    g(convert_float(1.5f) + c), g(convert_float(1.5f));
}

void unused(int x, float f, global int *p, volatile global int *port) {
    x + 1; // -Wunused-value
    *p++; // -Wunused-value
    -g(x); // -Wunused-value
    sin(f); // -Wunused-value
    for (; g(x); x + 1) g(0); // -Wunused-value
    x == 1; // -Wunused-comparison
    g(x);
    (void)x;
    *port;
    atomic_inc(p);
    sincos(f, &f);
    __builtin_prefetch(p);
    CHECKED(x);
    DEBUG && g(x);
    0 ? g(x) : 0;
    g(({ x + 1; }));
}

void conversions(void) {
    uchar c = 256; // -Wconstant-conversion
    c = -129; // -Wconstant-conversion
    g(5000000000L); // -Wconstant-conversion
    char2 pair = (char2)(300, 1); // -Wconstant-conversion
    g(1.5f); // -Wliteral-conversion
    g(-1e20f); // -Wliteral-conversion
    float f = 16777217; // -Wimplicit-const-int-float-conversion
    c = -1, c = 255, c = (uchar)300, c += 300, c &= ~0xff, pair = (char2)(300), f = 16777216, f = 0.1;
    g(2.0f + 0.5f), g(2.0f), g((int)1.5f), g((float)1.5f), g(0x80000000), g(c + f + pair.x);
}

void formats(int x, long wide, float f, float4 v, char2 pair, global int *p) {
    printf("%d", f); // -Wformat
    printf("%f", x); // -Wformat
    printf("%d", wide); // -Wformat
    printf("%lx", x); // -Wformat
    printf("%s", x); // -Wformat
    printf("%d", p); // -Wformat
    printf("%f", v); // -Wformat
    printf("%v2hlf", v); // -Wformat
    printf("%v4lf", v); // -Wformat
    printf("100%"); // -Wformat
    printf("%d %d", x); // -Wformat-insufficient-args
    printf("%d", x, x); // -Wformat-extra-args
    printf("%y", x); // -Wformat-invalid-specifier
    printf("%-4u %#x %c %hhd %lu %zu %5.2f %% %p %s %*d", x, x, x, pair.x, wide, sizeof x, f, p, "s", x, x);
    printf("%2.2v4hlf %v2hhd", v, pair);
}

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdivision-by-zero"
#pragma GCC diagnostic ignored "-Wmacro-redefined"
#define DEBUG 1
int excused(int x) { return x / 0; }
#pragma clang diagnostic pop
#define DEBUG 2 // -Wmacro-redefined
int not_excused(int x) { return x / 0; } // -Wdivision-by-zero
void signs(uint *u) { int *p = u; *p = 0; } // -Wpointer-sign
