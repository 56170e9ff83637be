// An FM receiver's discriminator: the angle from each complex sample to the next, less what is too weak to trust.
kernel void demodulate(global float *audio, global const float *samples, int length, float squelch) {
    audio += get_global_id(0) * length;
    samples += get_global_id(0) * 2 * length;
    for (int i = 0; i < length; i += 8) {
        float16 before = vload16(0, samples + 2 * i), after = vload16(0, samples + 2 * i + 2);
        float8 real = after.even * before.even + after.odd * before.odd;
        float8 imaginary = after.odd * before.even - after.even * before.odd;
        float8 strength = sqrt(real * real + imaginary * imaginary);
        vstore8(atan2(imaginary, real) * M_1_PI_F * smoothstep(0.0f, squelch, strength), 0, audio + i);
    }
}
