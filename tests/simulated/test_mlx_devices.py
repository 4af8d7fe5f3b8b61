"""An MLX that believes in a GPU. Its refusals are real, and its arithmetic is the CPU's."""

import sys
from functools import partial
from pathlib import Path

import pytest
from helpers import python, run

mx = pytest.importorskip("mlx.core")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux"
    or not mx.__version__.startswith("0.32.")
    or mx.device_count(mx.gpu) > 0,
    reason="the stand-in replaces symbols of MLX 0.32's CPU build",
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
