typedef struct { double x, y, z, charge; } Atom;
kernel void coulomb_grid(global double *potential, global const Atom *atoms, int count, double spacing) {
    double x = spacing * get_global_id(0), y = spacing * get_global_id(1), sum = 0;
    for (int i = 0; i < count; i++) {
        double dx = x - atoms[i].x, dy = y - atoms[i].y, r = sqrt(dx * dx + dy * dy + atoms[i].z * atoms[i].z);
        sum += atoms[i].charge * exp(-0.1 * r) / r;
    }
    potential[get_global_id(1) * get_global_size(0) + get_global_id(0)] = sum;
}
