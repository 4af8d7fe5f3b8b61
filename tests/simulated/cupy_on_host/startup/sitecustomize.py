"""Python runs this at its start, so that workers and other child processes have the stand-in."""

from cupy_on_host import bindings, thrust

# CuPy looks for these two as it is imported, which the modules below do.
bindings.install()
thrust.install()

from cupy_on_host import cublas, kernels, solvers  # noqa: E402

kernels.install()
cublas.install()
solvers.install()
