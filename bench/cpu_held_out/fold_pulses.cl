#define BINS 32

// A search for a pulsar's period. A work-item folds the photons' times at one trial period, and scores how unevenly
// they fall, by chi-squared.
kernel void fold_pulses(global float *scores, global const double *times, int count, double shortest, double spacing) {
    double period = shortest + get_global_id(0) * spacing;
    int profile[BINS] = {0};
    for (int i = 0; i < count; i++) profile[min((int)(fmod(times[i], period) / period * BINS), BINS - 1)]++;
    float expected = (float)count / BINS, score = 0;
    for (int bin = 0; bin < BINS; bin++) score += (profile[bin] - expected) * (profile[bin] - expected);
    scores[get_global_id(0)] = score / expected;
}
