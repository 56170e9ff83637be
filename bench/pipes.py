"""Times a producer and then a consumer over a pipe, and checks that each packet arrives once."""

import sys
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl

PACKETS = 1 << 20
GROUP = 256
WINDOW_SECONDS = 0.4
SOURCE = """
kernel void produce_plain(write_only pipe uint queue) {
    uint number = get_global_id(0);
    write_pipe(queue, &number);
}

kernel void consume_plain(read_only pipe uint queue, global uint *arrivals) {
    uint number;
    if (read_pipe(queue, &number) == 0) arrivals[number]++;
}

kernel void produce_by_group(write_only pipe uint queue) {
    uint number = get_global_id(0);
    reserve_id_t room = work_group_reserve_write_pipe(queue, get_local_size(0));
    if (!is_valid_reserve_id(room)) return;
    write_pipe(queue, room, get_local_id(0), &number);
    work_group_commit_write_pipe(queue, room);
}

kernel void consume_by_group(read_only pipe uint queue, global uint *arrivals) {
    uint number;
    reserve_id_t packets = work_group_reserve_read_pipe(queue, get_local_size(0));
    if (!is_valid_reserve_id(packets)) return;
    if (read_pipe(queue, packets, get_local_id(0), &number) == 0) arrivals[number]++;
    work_group_commit_read_pipe(queue, packets);
}
"""


def seconds_for_a_round(queue: Any, produce: Any, consume: Any) -> float:
    """The mean of the rounds after the first, which compiles."""
    pipe = cl.Pipe(queue.context, 0, 4, PACKETS)
    counts = np.zeros(PACKETS, np.uint32)
    arrivals = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=counts)
    ends: list[float] = []
    while len(ends) < 2 or ends[-1] - ends[0] < WINDOW_SECONDS:
        produce(queue, (PACKETS,), (GROUP,), pipe)
        consume(queue, (PACKETS,), (GROUP,), pipe, arrivals).wait()
        ends.append(perf_counter())
    cl.enqueue_copy(queue, counts, arrivals)
    if (counts != len(ends)).any():
        sys.exit("a packet was lost or repeated")
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def main() -> None:
    device = cl.get_platforms()[0].get_devices(cl.device_type.CPU)[0]
    if not device.max_pipe_args:
        return
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build("-cl-std=CL2.0")
    for form in ("plain", "by_group"):
        kernels = (cl.Kernel(program, f"{role}_{form}") for role in ("produce", "consume"))
        print(f"pipe_{form} {1000 * seconds_for_a_round(queue, *kernels)}")


if __name__ == "__main__":
    main()
