"""Random programs and compiled hard calls: a sample on each compiler, and proof they can fail."""

import numpy as np
import pytest
from helpers import each, needs

import ctp
from ctp_conformance import _own, _programs
from ctp_conformance._programs import steps, writing

TRACING = each("jax", "torch", "mlx")
#: `ctp conformance BACKEND --only compiled` has every function.
FUNCTIONS = ("argmin", "min", "floor_divide", "remainder", "asinh", "special.erf", "extra.at")


def hard(library, name):
    check = _own.Check("H", name, variation="compiled")
    assert check in _own.plan(ctp.find_backend(library), "H")
    return _own.run_check(ctp.find_backend(library), check, seed=0)


def programs(library, number=0):
    check = _own.Check("G", "jit", programs=number)
    assert check in _own.plan(ctp.find_backend(library), "G")
    return _own.run_check(ctp.find_backend(library), check, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("library", TRACING)
def test_a_sample_of_random_programs(library):
    for number in (0, 7):
        assert (result := programs(library, number)).outcome == "passed", result.detail


@pytest.mark.slow
@pytest.mark.parametrize("library", TRACING)
def test_a_sample_of_hard_calls(library):
    # MLX calls a C++ compiler for each dtype and layout, and compiles no reduction.
    for name in FUNCTIONS[-3:-1] if library == "mlx" else FUNCTIONS:
        assert (result := hard(library, name)).outcome == "passed", result.detail


def test_programs_are_seeded_and_use_every_step(monkeypatch):
    used, add = set(), writing._try_to_add

    def noting(program, step, *rest):
        before = len(program.lines)
        add(program, step, *rest)
        used.update([step] * (len(program.lines) - before))

    def write(seed):
        return writing.write(np.random.default_rng(seed), steps.DTYPES)

    monkeypatch.setattr(writing, "_try_to_add", noting)
    assert {len(write(seed).lines) for seed in range(600)} == set(range(3, 11))
    assert used == {step for kind in steps.KINDS for step in kind}
    assert str(write(1)) == str(write(1)) != str(write(2))


@needs("jax")
@pytest.mark.slow
@pytest.mark.parametrize("transformation", ["compile", "vmap"])
def test_a_transformation_that_is_wrong_is_found(monkeypatch, transformation):
    tracer = ctp.find_backend("jax")._adapter.transforms.tracer
    real = getattr(tracer, transformation)

    def wrong(function, other):
        return real(lambda *a: [x * (x != x.max()) if x.size else x for x in function(*a)], other)

    monkeypatch.setattr(_programs, "PROGRAMS", 2)
    monkeypatch.setattr(tracer, transformation, wrong)
    result, way = programs("jax"), "Under jit," if transformation == "compile" else "Under vmap,"
    assert result.outcome == "failed" and way in result.detail and "Eagerly" not in result.detail
    assert hard("jax", "floor").outcome == ("failed" if transformation == "compile" else "passed")


@needs("jax")
def test_a_function_that_is_not_compiled_does_not_pass(monkeypatch):
    monkeypatch.setenv("CTP_JIT", "off")
    assert "did not compile" in hard("jax", "zeros").detail
