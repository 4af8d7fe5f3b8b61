"""MLX's transformations."""

import mlx.core as mx

from ctp import _adapter_api as api


class MlxTransforms(api.Transforms):
    grad = staticmethod(mx.grad)
