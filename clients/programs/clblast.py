"""Times CLBlast's SGEMM, and checks its result."""

import ctypes
from ctypes import byref, c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl

from . import best_time

SIZE = 1024
ROW_MAJOR, NO_TRANSPOSE = 101, 111

if __name__ == "__main__":
    sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    hosts = np.random.default_rng(1).random((3, SIZE, SIZE), np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for host in hosts]
    a, b, c = ((c_void_p(buffer.int_ptr), c_size_t(0), c_size_t(SIZE)) for buffer in buffers)
    shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, *[c_size_t(SIZE)] * 3)

    def multiply() -> None:
        status = sgemm(*shape, c_float(1), *a, *b, c_float(0), *c, byref(c_void_p(queue.int_ptr)), None)
        assert status == 0, status
        queue.finish()

    seconds = best_time(multiply, 2)
    cl.enqueue_copy(queue, hosts[2], buffers[2])
    np.testing.assert_allclose(hosts[2], hosts[0] @ hosts[1], rtol=1e-4)
    print("GFLOPS", 2 * SIZE**3 / seconds / 1e9)
