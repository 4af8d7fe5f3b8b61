"""An MLX that believes in a GPU. Its refusals are real, and its arithmetic is the CPU's."""

import sys
from functools import partial
from pathlib import Path

import pytest
from helpers import ROOT, python, run

mx = pytest.importorskip("mlx.core")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or mx.__version__ != "0.32.5" or mx.device_count(mx.gpu) > 0,
    reason="the stand-in replaces symbols of MLX 0.32.5's CPU build",
)


@pytest.fixture(scope="module")
def with_a_gpu(tmp_path_factory):
    library = tmp_path_factory.mktemp("mlx") / "gpu.so"
    source, headers = (
        Path(__file__).with_name("mlx_with_a_gpu.cpp"),
        Path(mx.__file__).with_name("include"),
    )
    run("g++", "-std=c++20", "-shared", "-fPIC", f"-I{headers}", source, "-o", library, "-ldl")
    return partial(python, LD_PRELOAD=library)


@pytest.mark.slow
def test_every_function_runs_where_it_can(with_a_gpu):
    with_a_gpu(
        """
        import mlx.core as mx, pytest, ctp
        from ctp._evidence import manifest, probing
        from ctp_conformance._claims import claims

        with pytest.raises(ValueError, match="float64"):
            mx.array([1.0], mx.float64) + 1
        cpu, faults = ctp.find_backend("mlx:cpu"), []
        for key in ("mlx", "mlx:cpu"):
            backend = ctp.find_backend(key)
            for name, operation in manifest.CALLABLES.items():
                for dtype in ("float32", "int64", "complex64", "float64"):
                    if operation.call or not claims(cpu, name, dtype):
                        continue
                    # The arguments are made on the CPU. The call has no context to help it.
                    sample = operation.sample_for(dtype)
                    args, options = probing.arguments(cpu, sample, dtype)
                    options.pop("device", None)
                    try:
                        result = operation.function(backend._xp)(*args, **options)
                        with mx.stream(mx.cpu):
                            result = operation.pick(result, cpu._xp) if operation.pick else result
                            wanted = sample.expected, operation.result, dtype
                            fault = probing.difference(cpu, result, *wanted)
                    except Exception as error:
                        fault = repr(error)[:90]
                    faults += [(key, name, dtype, fault)] * bool(fault)
        assert not faults, "\\n".join(map(str, faults))
        assert mx.default_device() == mx.gpu
        """
    )


def test_complex_functions_avoid_metals_formulas(with_a_gpu):
    with_a_gpu(
        """
        import cmath, mlx.core as mx, pytest
        names = "sqrt asin acos atan log log10 sin cos sinh cosh".split()

        def on_the_cpu_only(function):
            def checked(x, /, **options):
                assert x.dtype != mx.complex64 or mx.default_device() == mx.cpu, function
                return function(x, **options)
            return checked

        for name in names:
            setattr(mx, name, on_the_cpu_only(getattr(mx, name)))
        import ctp
        xp, z = ctp.namespace("mlx"), 1 + 2**-13 * 1j
        for name in names:
            result = getattr(xp, name)(xp.asarray(z)).item()
            assert result == pytest.approx(getattr(cmath, name)(z), rel=1e-5), name
        """
    )


@pytest.mark.parametrize("setting, wanted", [(None, "0"), ("1", "1"), ("0", "0")])
def test_products_have_float32s_precision_unless_less_is_asked_for(with_a_gpu, setting, wanted):
    code = f"""
        import os
        os.environ.pop("MLX_ENABLE_TF32", None)
        os.environ.update({{"MLX_ENABLE_TF32": {setting!r}}} if {setting!r} else {{}})
        import mlx.core as mx, ctp
        mx.config.get("MLX_ENABLE_TF32", 1)  # As a product on a GPU asks, and then remembers.
        ctp.namespace(mx.ones(1))
        print(mx.config.get("MLX_ENABLE_TF32", 1))
        """
    assert with_a_gpu(code) == wanted


def test_threads_that_name_the_cpu_leave_the_default_device_alone(with_a_gpu):
    with_a_gpu(
        """
        import sys, threading, mlx.core as mx, ctp
        sys.setswitchinterval(1e-6)
        xp = ctp.namespace("mlx:cpu")
        for _ in range(20):
            work = lambda: [xp.var(xp.ones(3)) for _ in range(20)]
            threads = [threading.Thread(target=work) for _ in range(3)]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            assert mx.default_device() == mx.gpu
        x = xp.ones(2, dtype=xp.float64)
        assert ctp.namespace("mlx").diff(mx.ones(2), prepend=x).tolist() == [0, 0, 0]
        """
    )


def test_float64_can_be_narrowed_onto_the_gpu(with_a_gpu):
    with_a_gpu(
        """
        import mlx.core as mx, ctp
        xp, gpu = ctp.namespace("mlx"), mx.Device(mx.gpu)
        x = ctp.tensor("mlx:cpu", [0.5, 2.0], dtype="float64")
        for y in (
            xp.asarray(x, dtype=xp.float32, device=gpu),
            xp.asarray([x], dtype=xp.float32, device=gpu)[0],
            xp.astype(x, xp.float32, device=gpu),
            ctp.to_backend(x, "mlx", dtype="float32"),
        ):
            assert (y.dtype, y.tolist()) == (xp.float32, [0.5, 2])
        """
    )


def test_under_the_patch_every_member_of_a_float64_array_works(with_a_gpu):
    with_a_gpu(
        """
        import mlx.core as mx, numpy as np, ctp
        expressions = (
            "x + x; 1 - x; x * 0.1; 1 / x; x ** 2; 2 ** x; -x; +x; abs(x); x // 2; x % 2; x @ x; "
            "x > 2; x == x; x != 1; x <= x.T; x.T; x.mT; x.real; x.sum(); x.max(axis=0); "
            "x.reshape(4); x.flatten(); x.astype(xp.float32); x.copy(); x[::-1]; x[x > 1]; "
            "list(x)[1]; (x > 2).astype(xp.float64); np.ones(2) * x; xp.concat([x, x]); "
            "xp.atleast_3d(x); ctp.jit(lambda x: x * x.T)(x); ctp.vmap(lambda r: r * 2)(x)"
        )
        values = np.array([[1.0, 2.5], [3.0, 4.0]])
        xp, x = ctp.namespace("mlx"), ctp.to_backend(values, "mlx:cpu")
        with ctp.patch("mlx"):
            for code in expressions.split("; "):
                expected = eval(code, {"xp": np, "x": values, "np": np, "ctp": ctp})
                actual = ctp.to_array(eval(code))
                np.testing.assert_allclose(actual, expected, 1e-14, err_msg=code, strict=True)
            assert ctp.grad(lambda x: (x * x.T).sum())(x).tolist() == (2 * values.T).tolist()
            order = xp.argsort(xp.asarray([3.0, 1.0, 2.0]))
            inverse = xp.empty_like(order)
            inverse[order] = xp.arange(3)
            assert inverse.tolist() == [2, 0, 1]
        assert mx.default_device() == mx.gpu
        """
    )


@pytest.mark.slow
def test_scikit_learn_runs_float64_jobs(with_a_gpu):
    tests = ROOT / "tests" / "adapters" / "mlx" / "test_mlx_scikit_learn.py"
    jobs = "ordinary and (PCA or LinearDiscriminant or cross_val or median or log_loss)"
    with_a_gpu(f"import pytest; assert pytest.main([{str(tests)!r}, '-k', {jobs!r}]) == 0")
