"""Runs two kernels through PyOpenCL, and prints the platform's name and their result."""

from array import array

import pyopencl as cl

SOURCE = """
kernel void square(global int *p) { p[get_global_id(0)] *= p[get_global_id(0)]; }
kernel void negate(global int *p) { p[get_global_id(0)] *= -1; }
"""

(platform,) = (platform for platform in cl.get_platforms() if platform.name == "Weft")
context = cl.Context(platform.get_devices(cl.device_type.CPU))
queue = cl.CommandQueue(context)
values = array("i", range(4))
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
program = cl.Program(context, SOURCE).build()
for name in ("square", "square", "negate"):
    cl.Kernel(program, name)(queue, (len(values),), None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(platform.name, *values)
