// Braces left out, designators, unions, strings and addresses, in static and in automatic objects.
//! producers source
// Clang's translator cannot write so long an array.
//! int out[32] = -1
//! run check(out, int(1))
//! expect out = 1, 2, 3, 0, 9, 0, 7, 7, 7, 8, 98, 0, 1065353216, 116, 20, 5,
//!   1, 2, 3, 0, 9, 0, 7, 7, 7, 8, 98, 0, 1065353216, 30, 0, 4

struct pair { char c; int v[2]; };
struct __attribute__((packed)) all { char lead; struct pair pairs[3]; int ranged[5]; char text[4]; union { float f; int i; }; };

#define CONTENTS(one) { 0, { one, 2, 3, [2] = { 5, { 5, 5 } }, [2] = { .v[0] = 9 } }, { [0 ... 2] = 7, 8 }, "ab", .f = one }
#define REPORT(out, all) \
    (out)[0] = all.pairs[0].c, (out)[1] = all.pairs[0].v[0], (out)[2] = all.pairs[0].v[1], (out)[3] = all.pairs[1].c, \
    (out)[4] = all.pairs[2].v[0], (out)[5] = all.pairs[2].v[1], (out)[6] = all.ranged[0], (out)[7] = all.ranged[1], \
    (out)[8] = all.ranged[2], (out)[9] = all.ranged[3], (out)[10] = all.text[1], (out)[11] = all.text[3], (out)[12] = all.i

constant struct all fixed = CONTENTS(1);
constant char *constant words[] = { "one", "two" };
constant int tens[70000] = { 10, 20, [69999] = 5 };
constant int *constant twenty = tens + 1;

kernel void check(global int *out, int one) {
    struct all own = CONTENTS(one);
    const int table[2][2] = { { 10, 20 }, { 30 } };
    REPORT(out, fixed);
    out[13] = words[one][0];
    out[14] = *twenty;
    out[15] = tens[69998 + one];
    REPORT(out + 16, own);
    out[29] = table[one][0];
    const int *row = table[one];
    out[30] = row[one];
    out[31] = (int[]){ 3, 4 }[one];
}
