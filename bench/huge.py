"""Times generated kernels from their source to their first result: huge.py STATEMENTS..."""

import random
import sys
from time import perf_counter

import numpy as np
import pyopencl as cl

VARIABLES = 24
STATEMENTS = (
    "v{0} = v{1} * v{2} + {3}u;",
    "v{0} ^= rotate(v{1}, {3}u) + v{2};",
    "v{0} += in[(i + {3}) % 1024] - v{1};",
    "if (v{1} % 64 < {3} % 64) v{0} -= v{2}; else v{2} += {3};",
    "if (v{1} > v{2}) out[i] += v{0};",
    "for (uint k = v{1} % 3; k > 0; k--) v{0} += v{2} >> k;",
)


def source(statements: int) -> str:
    dice = random.Random(statements)
    lines = ["kernel void huge(global uint *out, global const uint *in) {", "size_t i = get_global_id(0);"]
    lines += [f"uint v{number} = in[i] + {number};" for number in range(VARIABLES)]
    for statement in dice.choices(STATEMENTS, weights=(8, 8, 3, 2, 1, 1), k=statements):
        lines.append(statement.format(*dice.sample(range(VARIABLES), 3), dice.randrange(1, 1000)))
    return "\n".join(lines + [f"out[i] ^= v{number};" for number in range(VARIABLES)] + ["}"])


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices(cl.device_type.CPU))
    queue = cl.CommandQueue(context)
    numbers = np.arange(1024, dtype=np.uint32)
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers) for _ in range(2)]
    for statements in map(int, sys.argv[1:]):
        text = source(statements)
        start = perf_counter()
        cl.Program(queue.context, text).build().huge(queue, numbers.shape, None, *buffers).wait()
        print(f"{statements}_statements_ms {1000 * (perf_counter() - start)}")


if __name__ == "__main__":
    main()
