// Solves Kepler's equation by Newton's method, which takes more steps the flatter the orbit is.
kernel void solve_orbits(global double *radii, global const double *anomalies, global const double *eccentricities,
                         int count) {
    int block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (int i = first; i < first + block && i < count; i++) {
        double e = eccentricities[i], angle = e < 0.8 ? anomalies[i] : M_PI, change;
        int steps = 0;
        do {
            change = (angle - e * sin(angle) - anomalies[i]) / (1 - e * cos(angle));
            angle -= change;
        } while (fabs(change) > 1e-10 && ++steps < 30);
        radii[i] = 1 - e * cos(angle);
    }
}
