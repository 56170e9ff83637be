// At -O2 clang makes a 3-bit integer, which llvm-spirv-15 cannot translate.
//! producers source clang-o0
//! int out[50]
//! run uniform_arms(out, int(3), int(4)) global 50
//! expect out = i % 3 ? 3 : 4
//! run fall_through(out) global 50
//! expect out = 111, 110, 100, 5, 7
//! run short_circuit(out) global 50
//! expect out = 1 + (i % 2) + (i % 2 == 0 || i % 3 == 0) * 10

// Both values are uniform, but the choice between them is not.
kernel void uniform_arms(global int *out, int a, int b) {
    int value;
    if (get_global_id(0) % 3) value = a; else value = b;
    out[get_global_id(0)] = value;
}

kernel void fall_through(global int *out) {
    int value = 0;
    switch (get_global_id(0) % 5) {
    case 0: value += 1;
    case 1: value += 10;
    case 2: value += 100; break;
    default: value = 5; break;
    case 4: value = 7;
    }
    out[get_global_id(0)] = value;
}

kernel void short_circuit(global int *out) {
    int id = get_global_id(0), count = 0;
    if (!(count++, id % 2) || (count++, id % 3 == 0)) count += 10;
    out[id] = count;
}
