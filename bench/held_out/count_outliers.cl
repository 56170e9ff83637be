kernel void count_outliers(global int *summary, global const int *samples, int threshold) {
    int sample = samples[get_global_id(0)];
    if (sample > threshold) {
        atomic_inc(&summary[0]);
        atomic_max(&summary[1], sample);
    }
}
