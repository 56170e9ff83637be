"""Launches that wait for nothing but arithmetic, to time on one thread and on all: 16 work-items, and four million."""

from numpy import uint16 as u16
from numpy import uint32 as u32
from workload import Workload, Workloads, blank

WORKLOADS: Workloads = {
    "julia_rows": lambda: Workload((16,), (1,), [blank(2560 * 1920, u16), 2560, 1920, -0.123, 0.745, 256]),
    "philox_pi": lambda: Workload((1 << 22,), None, [blank(1 << 22, u32), 16]),
}
