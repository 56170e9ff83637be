//! global 1
//! buffers 1048576

// Values that are handed on and also read, of each kind.

kernel void delay(global float *out, global const float *in, int n) {
    float last = 0;
    for (int i = 0; i < n; i++) {
        out[i] = exp(in[i] - last);
        last = in[i];
    }
}

kernel void scan(global float *out, global const int *in, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        out[i] = exp((float)sum);
        sum += in[i];
    }
}

kernel void generator(global float *out, uint seed, int n) {
    for (int i = 0; i < n; i++) {
        seed = seed * 69069 + 1;
        out[i] = exp(seed * 0x1p-32f);
    }
}

kernel void histogram(global int *bins, global const float *in, int n) {
    for (int i = 0; i < n; i++)
        bins[(int)exp(in[i])]++;
}

// A probe would go wrong in these.

kernel void branching_on_the_sum(global float *out, global const int *in, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (sum > 9)
            out[i] = exp((float)sum);
        sum += in[i];
    }
}

kernel void loading_what_it_stored(global int *a, int n, int distance) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        a[i] = exp((float)sum);
        sum += a[i + distance];
    }
}

kernel void reading_a_count(global float *out, global int *bins, global const float *in, int n) {
    for (int i = 0; i < n; i++)
        out[i] = bins[(int)exp(in[i])]++;
}

// A flag that is set whatever it was is only a delay. A state that may stay 2 is not.
#define WORDS(name, first)                                              \
    kernel void name(global int *out, global const int *text, int n) { \
        int words = 0, in_word = first;                                 \
        for (int i = 0; i < n; i++)                                     \
            if (text[i] == ' ') in_word = 0;                            \
            else if (!in_word) in_word = 1, words++;                    \
        *out = words + in_word;                                         \
    }
WORDS(flag, 0)
WORDS(state, 2)

kernel void raised_flag(global int *out, global const int *x, int n) {
    int bad = 0;
    for (int i = 0; i < n; i++)
        if (x[i] < 0) bad = 1;
    *out = bad;
}
