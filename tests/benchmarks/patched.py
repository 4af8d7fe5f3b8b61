"""What `ctp.patch("mlx")` adds to the operators and the indexing of MLX's arrays."""

import timeit

import numpy as np
from timing import rows_of

import ctp

#: Statements, each with the side of `x` and the number of calls in a turn.
CASES = {
    "x + x": (10, 200),
    "x * 2": (10, 200),
    "x[1]": (10, 200),
    "x[1:3]": (10, 200),
    "x.T": (10, 200),
    "x += 1": (10, 200),
    "x[1] += 1": (10, 200),
    "np.asarray(x)": (10, 20),
    "x[1:-1, 1:-1] += 1; mx.eval(x)": (2000, 2),
}


def members(rounds=50):
    """The patch holds for the whole process, so it is applied and undone in each round."""
    import mlx.core as mx

    for statement, (side, count) in CASES.items():
        setup = f"x = mx.ones(({side}, {side})); mx.eval(x); {statement}"
        timer = timeit.Timer(statement, setup, globals={"mx": mx, "np": np})
        samples = {"native": [], "ctp": []}
        for _ in range(rounds):
            samples["native"].append(timer.timeit(count) / count)
            with ctp.patch("mlx"):
                samples["ctp"].append(timer.timeit(count) / count)
        yield from rows_of("patch", "mlx", statement, samples)
