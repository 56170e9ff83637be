kernel void k(global int *p) {
	p[0] = missing + 1;
}

kernel void k(global int *p) { *p = 1 }

kernel void k(int *p) {}

kernel int k() { return 0; }

void f(global int *g) { local int *l = g; }

void f(constant int *c) { c[0] = 1; }

int counter;

void f() { local int shared; }

void f(int4 i, float4 x) { x = i; }

void f(int4 i) { (float4)i; }

void f(float2 x) { x.z = 0; }

void f(float2 x) { x.xx = 0; }

void f() { float4 x = (float4)(1, 2); }

void f(float4 x, int2 i) { pow(x, i); }

void f(int n) { int a[n]; }

void f(int n) { switch (n) { case 1: case 2 - 1: ; } }

void f() { goto nowhere; }

void f(image2d_t i) { write_imagef(i, (int2)(0), (float4)(0)); }

struct s { int a : 3; };

typedef int byte __attribute__((mode(QI)));

void f(int (*callback)(int));

int f(int); float f(int);

static int f(); int g() { return f(); }

// options: -cl-std=CL2.0
kernel void k(read_only pipe int p, global int *x) { write_pipe(p, x); pipe int q; }
void f(read_write pipe int p);
void g(pipe int *p);

kernel void k(read_only pipe int p) {}

void f() { asm("nop"); }

void f(const int *c, float *x) { int *p = c; p = x; }

// options: -Werror
#warning mind this

enum narrow : uchar { LAST = 255, BEYOND };

void f() { _Complex float z; }
