// So many blocks that the values which live through them all are tracked as one stretch.
//! int in[128] = i * 37 % 50
//! int out[40]
//! run count(in, out) global 40
//! expect out = sum(k, 0, 128, in[k] > i ? in[k] : 0) + 3 * i

#define STEP(k) if (in[k] > id) out[id] += in[k];
#define FOUR(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3)
#define SIXTEEN(k) FOUR(k) FOUR(k + 4) FOUR(k + 8) FOUR(k + 12)
#define SIXTY_FOUR(k) SIXTEEN(k) SIXTEEN(k + 16) SIXTEEN(k + 32) SIXTEEN(k + 48)

kernel void count(global int *in, global int *out) {
    int id = get_global_id(0);
    SIXTY_FOUR(0) SIXTY_FOUR(64)
    for (int k = 0; k < id; k++) out[id] += in[0] + 3;
}
