"""The transformations leave CuPy's arrays alone, though it has no read-only ones."""

import pytest

import ctp

pytestmark = pytest.mark.skipif(not ctp.find_backend("cupy"), reason="CuPy cannot compute here")


def through_an_alias(x):
    y = x
    y *= 3
    return y + x


def by_element(x):
    x[0] = 4.0
    x[1] += 6.0
    return x


def with_out(x):
    return ctp.namespace(x).multiply(x, 4.0, out=x)


@pytest.mark.parametrize("function", [through_an_alias, by_element, with_out])
def test_a_write_does_not_reach_the_caller(function):
    x = ctp.tensor("cupy", [1.0, 2.0])
    for result in (
        ctp.jit(function)(x),
        ctp.vmap(function)(x[None])[0],
        ctp.scan(lambda s, _: (function(s), None), x, length=1)[0],
    ):
        assert (type(result), result.tolist(), x.tolist()) == (type(x), [4, 8], [1, 2])


def test_an_argument_is_not_copied_and_a_result_shares_nothing():
    def function(x, y):
        y += 1
        return x.data.ptr, x, y

    x = ctp.tensor("cupy", [1.0, 2.0])
    address, same, _ = ctp.jit(function)(x, x + 1)
    assert address == x.data.ptr != same.data.ptr


def test_numbers_in_a_loop():
    xs = ctp.tensor("cupy", [1, 2, 6], dtype="float32")
    (_, mean), _ = ctp.scan(
        lambda s, x: ((s[0] + 1, s[1] + (x - s[1]) / (s[0] + 1)), None), (0, 0), xs
    )
    assert (float(mean), ctp.dtype(mean)) == (3, "float32")
