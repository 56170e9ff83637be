kernel void global_histogram(global uint *bins, global const float *samples, int count) {
    atomic_inc(&bins[(int)(samples[get_global_id(0)] * count) % count]);
}
