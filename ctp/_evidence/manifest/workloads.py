"""The operations that are benchmarked on large arrays, with the work that each must do."""

import math

from ctp._evidence.manifest.model import Workload

WORKLOADS = {
    "add": Workload(2, flops=lambda n: n**2, elements=lambda n: 3 * n**2),
    "multiply": Workload(2, flops=lambda n: n**2, elements=lambda n: 3 * n**2),
    "exp": Workload(1, flops=lambda n: n**2, elements=lambda n: 2 * n**2),
    "clip": Workload(1, lambda n: (0.2, 0.8), lambda n: 2 * n**2, lambda n: 2 * n**2),
    "sum": Workload(1, flops=lambda n: n**2, elements=lambda n: n**2),
    "mean": Workload(1, flops=lambda n: n**2, elements=lambda n: n**2),
    "max": Workload(1, flops=lambda n: n**2, elements=lambda n: n**2),
    "matmul": Workload(2, flops=lambda n: 2 * n**3, elements=lambda n: 3 * n**2, large=500),
    "sort": Workload(
        1, flops=lambda n: n**2 * math.log2(n), elements=lambda n: 2 * n**2, large=500
    ),
}
