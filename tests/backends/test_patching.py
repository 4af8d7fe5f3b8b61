"""`patch` where a class cannot be changed."""

import pytest
from helpers import mlx_is_frozen, needs

import ctp


def test_one_immutable_class_refuses_the_whole_patch(monkeypatch):
    class Mutable:
        pass

    members = [(Mutable, "device", None), (int, "device", None)]
    monkeypatch.setattr(ctp.find_backend("numpy")._adapter.library, "patches", members)
    with pytest.raises(ctp.BackendError, match="numpy cannot be patched.*int is immutable"):
        ctp.patch("numpy")
    assert not hasattr(Mutable, "device")


@needs("mlx")
def test_a_frozen_mlx_names_the_way_out():
    if not mlx_is_frozen():
        pytest.skip("this MLX can be patched")
    with pytest.raises(ctp.BackendError, match=r"Python 3\.14 or earlier") as caught:
        ctp.patch("mlx")
    assert isinstance(caught.value, TypeError)
