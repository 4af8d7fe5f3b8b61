"""What is particular to MLX's namespace."""

from functools import partial

import numpy as np
import pytest
from helpers import assert_same

import ctp
from ctp_conformance import assert_close

mx = pytest.importorskip("mlx.core")


@pytest.fixture
def xp():
    return ctp.namespace("mlx:cpu")


def test_asarray(xp):
    assert_same(xp.asarray(np.array([0.1])), [0.1])
    assert_same(xp.asarray([2, 0], dtype=bool), [True, False])
    assert_same(xp.asarray([mx.array(1.0), 2.0]), np.float32([1, 2]))
    assert_same(xp.asarray([mx.array(0.1, mx.float64), 0.1]), [0.1, 0.1])
    assert mx.grad(lambda x: xp.sum(xp.asarray([x, 3 * x])))(mx.array(1.0)).item() == 4


@pytest.mark.parametrize("floating", ["float32", "float64"])
def test_integer_matmul_is_exact_in_either_precision_and_needs_little_memory(xp, floating):
    from ctp._portable.products import integer_matmul

    a, b = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 300, 300))
    x, y = mx.array(a), mx.array(b)
    mx.reset_peak_memory()
    assert_same(integer_matmul(xp, x, y, getattr(mx, floating)), a @ b)
    assert mx.get_peak_memory() - mx.get_active_memory() < 300**3 * 8 / 2


def test_a_thin_svd_makes_no_square_factor(xp):
    values = np.random.default_rng(0).normal(size=(200_000, 3)).astype("float32")
    u, s, vh = xp.linalg.svd(xp.asarray(values), full_matrices=False)
    assert_close((u * s) @ vh, values, atol=1e-3)


def test_the_loss_of_precision_without_complex128_is_announced(xp):
    x = xp.ones((2, 2), dtype=xp.float64)
    for function in (xp.fft.rfft, xp.fft.rfftn, xp.linalg.eig, xp.linalg.eigvals):
        with pytest.warns(RuntimeWarning, match="no complex128"):
            function(x)
    with pytest.raises(ctp.DTypeError, match="complex128"):
        xp.result_type(x, 1j)


def test_a_host_trip_can_be_forbidden(xp, monkeypatch):
    monkeypatch.setenv("CTP_HOST_FALLBACK", " Error")
    assert_close(xp.abs(xp.linalg.qr(xp.eye(2)).R), np.eye(2))
    with pytest.raises(ctp.NotImplementedError, match="linalg.qr.*CTP_HOST_FALLBACK") as caught:
        xp.linalg.qr(xp.eye(2, dtype=xp.complex64))
    assert caught.value.missing_capabilities == ["linalg.qr"]


def test_inspection_answers_per_device(xp):
    info = xp.__array_namespace_info__()
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert list(info.dtypes(kind="real floating", device=mx.gpu)) == ["float32"]


def test_factorisations_name_the_cpu_stream(xp, monkeypatch):
    """A GPU has none. This watches the real calls, and runs on no GPU."""
    from ctp._evidence import manifest, probing

    streams = []
    for name in (
        "cholesky",
        "det",
        "eig",
        "eigh",
        "eigvals",
        "eigvalsh",
        "inv",
        "lu_factor",
        "qr",
        "slogdet",
        "solve",
        "svd",
    ):

        def spy(*args, real=getattr(mx.linalg, name), **kwargs):  # noqa: B008
            streams.append(kwargs.get("stream"))
            return real(*args, **kwargs)

        monkeypatch.setattr(mx.linalg, name, spy)
    for name, operation in manifest.FUNCTIONS.items():
        for dtype in ("float32", "complex64") if name.startswith("linalg.") else ():
            assert probing.probe(ctp.find_backend(xp), operation, dtype) is None
    assert len(streams) > 20
    assert all(stream == mx.cpu for stream in streams)


def test_the_routing_that_a_machine_with_a_gpu_gets():
    """A second CPU stream takes the place of the other device."""
    from ctp._seam.builder import bind_to_device
    from ctp_adapters.mlx import _streams as streams

    other, usual = mx.new_stream(mx.cpu), mx.default_stream(mx.cpu)
    single, double = mx.ones(1), mx.ones(1, mx.float64, stream=mx.cpu)
    for router, expected in [
        (streams.by_dtype, [usual, other, other]),
        (streams.on_device, [other] * 3),
    ]:

        def around(name, function, router=router):
            spy = lambda arrays: mx.default_stream(mx.cpu)  # noqa: E731
            return partial(router, other, spy if name == "concat" else function)

        xp = bind_to_device(ctp.namespace("mlx"), "mlx", mx.cpu, around)
        assert [xp.concat(x) for x in ([single], [single, double], double)] == expected
        assert xp.concat(np.ones(1)) == other
        assert_close(xp.linalg.vector_norm(xp.add(double, 2)), 3.0)
        assert mx.default_stream(mx.cpu) == usual


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "float64", "complex64"])
def test_convolve_is_numpys(xp, dtype, mode):
    a = np.array([3, 0, -1, 2**40 + 1 if dtype.endswith("t64") else 4, 5]).astype(dtype)
    for v in (a[:1], a[:2], a[:3], a[:4]):
        for pair in ((a, v), (v, a)):
            assert_close(
                xp.convolve(*map(xp.asarray, pair), mode=mode), np.convolve(*pair, mode), rtol=1e-15
            )


def test_result_type_refuses_scalars_alone(xp):
    with pytest.raises(ValueError, match="^result_type needs at least one array or dtype"):
        xp.result_type(1, 1.0)


def test_a_range_takes_a_bound_that_has_one_element():
    x = ctp.namespace("mlx").arange(np.array([0.5]), 2.0)
    assert x.tolist() == [0.5, 1.5]
