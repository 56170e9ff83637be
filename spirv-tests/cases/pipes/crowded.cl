// Many threads claim more packets than there are. Exactly as many succeed as fit, and the pipe is as good as new after.
//! options -cl-std=CL2.0
//! needs __opencl_c_pipes
//! pipe queue[5003] of 4
//! uint written[2]
//! uint taken[2]
//! run produce(queue, written) global 16384 local 64
//! run consume(queue, taken) global 16384 local 64
//! run produce(queue, written) global 16384 local 64
//! run consume(queue, taken) global 16384 local 64
//! expect written = 2 * 5003, _
//! expect taken = 2 * 5003, _
//! uint difference[1] = 1
//! run subtract(written, taken, difference)
//! expect difference = 0

void tally(global uint *totals, uint number) {
    atomic_inc(totals);
    atomic_add(totals + 1, number * number);
}

kernel void produce(write_only pipe uint queue, global uint *totals) {
    uint number = get_global_id(0);
    if (write_pipe(queue, &number) == 0) tally(totals, number);
}

kernel void consume(read_only pipe uint queue, global uint *totals) {
    uint number;
    if (read_pipe(queue, &number) == 0) tally(totals, number);
}

kernel void subtract(global uint *written, global uint *taken, global uint *difference) {
    *difference = written[1] - taken[1];
}
