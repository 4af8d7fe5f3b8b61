"""Why tests of POT's fail: the backends, a pattern for the test's name and error, and the cause."""

CAUSES = [
    (
        "numpy",
        r"test_emd_sparse_vs_dense.*only a scalar",
        "If a backend is named numpy, the test multiplies its sparse result as one of SciPy's.",
    ),
    (
        "numpy",
        r"dtype_device\[sinkhorn_epsilon_scaling.*discrepancy",
        "POT multiplies float32 by NumPy's float64 scalar. Its own NumPy backend skips this check.",
    ),
    (
        "mlx",
        r"only valid in torch and jax|test_to_int_array|_barycenter_solvers.*NoneType|"
        r"test_north_west_mm_gluing.*NoneType",
        "POT branches on the backend's name, and has no case for MLX.",
    ),
    ("mlx", r"no attribute 'clip'", "POT calls the method `clip`, which is not in the standard."),
    ("mlx", r"test_sgot.*self_zero.*float32", "It needs the precision of complex128."),
    (
        "mlx",
        r"test_cost_normalization.*0\.693147",
        "It expects a write to an array to show in the NumPy array from which that was made.",
    ),
    ("mlx", r"Timeout \(>", "It takes so many small steps that on MLX it runs out of time."),
]
