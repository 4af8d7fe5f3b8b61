"""Arrays that are sharded over several CPU devices."""

import pytest
from helpers import cpu_devices, from_release, needs, python

PROGRAM = """
import jax, numpy as np, pytest, ctp
from jax.sharding import NamedSharding, PartitionSpec
from ctp_conformance import assert_close

if "KIND" == "Explicit":
    mesh = jax.make_mesh((4,), ("rows",), axis_types=(jax.sharding.AxisType.Explicit,))
    jax.set_mesh(mesh)
else:
    mesh = jax.sharding.Mesh(jax.devices(), ("rows",))
rows = NamedSharding(mesh, PartitionSpec("rows"))
values = np.arange(1, 33, dtype="float32").reshape(8, 4)
x = jax.device_put(values, rows)
xp = ctp.namespace(x)

assert xp is ctp.namespace("jax") and ctp.backend_of(x) is ctp.find_backend("jax")
assert (ctp.shape(x), ctp.dtype(x), ctp.device(x)) == ((8, 4), "float32", rows)
small = ctp.tensor(ctp.backend_of(x), values[:4])
sharded = [
    (ctp.add(x, x), 2 * values),
    (ctp.mul(3, x), 3 * values),
    (ctp.add(x, ctp.tensor("jax", [1, 2, 3, 4])), values + values[0]),
    (ctp.mm(x, small), values @ values[:4]),
    (ctp.copy(x), values),
    (ctp.as_dtype(x, "int8"), values),
    (ctp.reshape(x, (8, 2, 2)), values.reshape(8, 2, 2)),
    (ctp.transpose(x), values.T),
    (ctp.slice(x, [("all",), slice(None, None, -2)]), values[:, ::-2]),
    (ctp.to_backend(x, "jax", copy=True), values),
    (ctp.to_backend(x, ctp.backend_of(x), dtype="float16"), values),
    (xp.asarray(values, device=ctp.device(x)), values),
    (xp.zeros_like(x), 0 * values),
    (xp.sqrt(x + 0j), np.sqrt(values)),
    (xp.remainder(x, 3.0), values % 3),
    (xp.clip(x, 2, 9), values.clip(2, 9)),
    (xp.max(x, axis=1), values.max(1)),
    (xp.std(x * 1e25, axis=1) / 1e25, values.std(1)),
    (xp.linalg.vector_norm(x, axis=1), np.linalg.norm(values, axis=1)),
    (xp.linalg.vector_norm(x, axis=1, ord=3), np.linalg.norm(values, 3, axis=1)),
    (xp.divide(x, xp.var(x, axis=0)), values / values.var(0)),
    (xp.hypot(x, 2.0), np.hypot(values, 2)),
    (xp.less(xp.astype(x, xp.int8), 300), values < 300),
    (xp.pow(3, xp.astype(x, xp.int32) % 4), 3 ** (values % 4)),
    (xp.cumulative_sum(x, axis=1), values.cumsum(1)),
    (x - xp.mean(x, axis=0) * xp.asarray(np.ones(4, "float32")), values - values.mean(0)),
]
for i, (result, expected) in enumerate(sharded):
    assert len(result.devices()) == 4 and not result.is_fully_replicated, i
    assert_close(result, expected)

for target in ("numpy", "dask", "jax:cpu:2"):
    assert_close(ctp.to_backend(x, target), values)
assert ctp.to_backend(x, "jax:cpu:2").device == jax.devices()[2]
with pytest.raises(ctp.BackendError, match="copy=False"):
    ctp.to_backend(x, "numpy", copy=False)
"""


@needs("jax")
@pytest.mark.parametrize(
    "kind", ["Auto", pytest.param("Explicit", marks=from_release("jax", "0.8", "explicit axes"))]
)
@pytest.mark.slow
def test_a_sharded_array_works_and_stays_sharded(kind):
    python(PROGRAM.replace("KIND", kind), **cpu_devices(4))
