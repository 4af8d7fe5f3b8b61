"""The benchmark's arithmetic, on made-up timings. Nothing here is timed."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


def test_a_drifting_machine_and_one_lucky_round_leave_the_ratio_alone():
    from timing import typical

    reference = [1.0, 2.0, 4.0, 8.0, 16.0]
    slower = [1.5, 3.0, 6.0, 12.0, 0.1]
    assert typical({"a": reference, "b": slower}) == {"a": 4.0, "b": 6.0}


def misses(section, backend, case, **microseconds):
    import targets
    from timing import Row

    rows = [
        Row(section, backend, case, name.replace("_", "-"), t / 1e6, t / microseconds["native"])
        for name, t in microseconds.items()
    ]
    return [finding.target for finding in targets.judge(rows) if not finding.met]


def test_each_target_can_be_met_and_missed():
    assert misses("small", "jax", "add", native=10, ctp=11, array_api_compat=10.5) == []
    assert misses("small", "jax", "add", native=10, ctp=12, array_api_compat=10.5) == [
        "a small call over array-api-compat's",
        "small calls over native, geometric mean",
    ]
    assert misses("generics", "mlx", "add", native=10, ctp=14.9) == []
    assert len(misses("generics", "mlx", "add", native=10, ctp=15.1)) == 1
    assert misses("large", "jax", "add", native=100, ctp=104) == []
    assert len(misses("large", "jax", "add", native=100, ctp=106)) == 1
    assert misses("sort", "numpy", "int32", native=1, ctp=1, array_api_compat=4.1) == []
    assert len(misses("sort", "numpy", "int32", native=1, ctp=1, array_api_compat=3.9)) == 1
    assert misses("digits", "jax", "analyse", native=1, ctp=99, array_api_compat=100) == []
    assert len(misses("digits", "jax", "analyse", native=1, ctp=101, array_api_compat=100)) == 1


@pytest.mark.parametrize(("second", "met"), [(0.9, True), (1.1, False)])
def test_two_of_three_models_must_beat_scikit_learn_on_some_backend(second, met):
    import targets
    from timing import Row

    ratios = {"a": [1, 3, 0.5], "b": [1, 2, 4], "c": [1, second, 5]}
    rows = [
        Row("models", "cpu", case, name, ratio, ratio)
        for case, own in ratios.items()
        for name, ratio in zip(["scikit-learn", "numpy", "jax"], own, strict=True)
    ]
    assert [(finding.value, finding.met) for finding in targets.judge(rows)] == [(second, met)]
