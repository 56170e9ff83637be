// The dew point by Magnus's formula, or the frost point below freezing, after the air has risen to a lower pressure.
kernel void dew_points(global double4 *points, global const double4 *celsius, global const double4 *humidity, int count,
                       double pressure_ratio) {
    int core = get_global_id(0), cores = get_global_size(0);
    for (int i = count * core / cores; i < count * (core + 1) / cores; i++) {
        double4 t = celsius[i];
        long4 frozen = t < 0;
        double4 b = select((double4)17.62, (double4)22.46, frozen);
        double4 c = select((double4)243.12, (double4)272.62, frozen);
        double4 vapour = humidity[i] * pressure_ratio * exp(b * t / (c + t));
        double4 gamma = log(fmax(vapour, 1e-3));
        points[i] = c * gamma / (b - gamma);
    }
}
