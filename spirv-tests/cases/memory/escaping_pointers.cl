// Addresses of private variables are stored, chosen between and followed.
//! int out[33]
//! run list(out) global 33
//! expect out = sum(k, i % 4, 4, i * k) + (i % 2 ? 1100 : 200)

typedef struct Node { int value; private struct Node *next; } Node;

__attribute__((noinline)) void bump(private int *private *slot) { **slot += 1; }

kernel void list(global int *out) {
    int id = get_global_id(0), odd = 0, even = 1, total = 0;
    Node nodes[4];
    for (int k = 0; k < 4; k++) nodes[k] = (Node){id * k, k < 3 ? &nodes[k + 1] : 0};
    for (private Node *node = &nodes[id % 4]; node; node = node->next) total += node->value;
    private int *chosen = id % 2 ? &odd : &even;
    bump(&chosen);
    out[id] = total + 1000 * odd + 100 * even;
}
