typedef struct {
    float cost, weight, delay, risk;
} Design;

bool beats(Design a, Design b) {
    return a.cost < b.cost && a.weight < b.weight && a.delay < b.delay && a.risk < b.risk;
}

// Marks the designs that no other beats in every respect. The search for a better one stops at the first.
kernel void pareto_front(global uchar *on_front, global const Design *designs, int count) {
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
        bool beaten = false;
        for (int j = 0; j < count && !beaten; j++) beaten = beats(designs[j], designs[i]);
        on_front[i] = !beaten;
    }
}
