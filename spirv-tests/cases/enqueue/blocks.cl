// Blocks that are called where they are, with what they capture.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int out[6 * 19]
//! run called(out, int(3)) global 19
//! expect out = 21 + i / 6 * 2, 3 * (i / 6) + 7, i / 6 + 2, 10 + i / 6, 55, 42

typedef struct { char tag; float4 point; } Shape;
int (^twice)(int) = ^(int x) { return 2 * x; };

kernel void called(global int *out, int factor) {
    int id = get_global_id(0);
    out += 6 * id;
    int (^scale)(int) = ^(int x) { return x * factor; };
    factor = 100;
    out[0] = scale(7) + twice(id);

    Shape shape = { 7, (float4)(1, 2, 3, 4) };
    int (^nested)(void) = ^{ return ^int(int lane) { return shape.point.z * id + shape.tag + lane; }(0); };
    shape.tag = 0;
    out[1] = nested();

    int counter = id, *shared = &counter;
    void (^bump)(void) = ^{ ++*shared; };
    bump();
    bump();
    out[2] = counter;

    out[3] = id;
    for (int step = 1; step <= 4; step++) ^{ out[3] += step; }();
    out[4] = ^(int n) {
        int sum = 0;
    again:
        sum += n;
        if (--n > 0) goto again;
        return sum;
    }(10);
    out[5] = twice(21);
}
