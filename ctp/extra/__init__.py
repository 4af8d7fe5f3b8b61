"""What algorithms need beyond the standard, with one meaning on every backend."""

from typing import TYPE_CHECKING

from ctp._base.exports import on_first_use

__all__ = [
    "at",
    "bincount",
    "cdist",
    "convolve",
    "cumulative_max",
    "cumulative_min",
    "einsum",
    "expm",
    "histogram",
    "interp",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matrix_function",
    "median",
    "nanstd",
    "nanvar",
    "quantile",
    "sliding_windows",
    "solve_triangular",
    "top_k",
]

if TYPE_CHECKING:
    from ctp.extra._at import at
    from ctp.extra._convolve import convolve
    from ctp.extra._counting import bincount, histogram
    from ctp.extra._distances import cdist
    from ctp.extra._einsum import einsum
    from ctp.extra._expm import expm
    from ctp.extra._interp import interp
    from ctp.extra._linalg import lu_factor, lu_solve, solve_triangular
    from ctp.extra._lstsq import lstsq
    from ctp.extra._matrix_function import matrix_function
    from ctp.extra._moments import nanstd, nanvar
    from ctp.extra._quantiles import median, quantile
    from ctp.extra._running import cumulative_max, cumulative_min
    from ctp.extra._top_k import top_k
    from ctp.extra._windows import sliding_windows
else:
    __getattr__, __dir__ = on_first_use(
        __name__,
        {
            "_at": "at",
            "_convolve": "convolve",
            "_counting": "bincount histogram",
            "_distances": "cdist",
            "_einsum": "einsum",
            "_expm": "expm",
            "_interp": "interp",
            "_linalg": "lu_factor lu_solve solve_triangular",
            "_lstsq": "lstsq",
            "_matrix_function": "matrix_function",
            "_moments": "nanstd nanvar",
            "_quantiles": "median quantile",
            "_running": "cumulative_max cumulative_min",
            "_top_k": "top_k",
            "_windows": "sliding_windows",
        },
    )
