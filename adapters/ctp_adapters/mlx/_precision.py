"""Products of float32, which MLX computes with three digits on CUDA and on the newest Macs.

It reads the setting when it evaluates a product, long after the call, so ctp cannot set it for its
own calls alone.
"""

import os

import mlx.core as mx

_SETTING = "MLX_ENABLE_TF32"


def default_to_full_precision() -> None:
    """Switch TF32 off in this process, unless the user's environment decides."""
    if _SETTING not in os.environ:
        # To ask for the present value would not help: after a product, MLX's default is stored.
        mx.config.update(_SETTING, 0)
