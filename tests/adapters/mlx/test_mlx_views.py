"""Views and in-place operators under `ctp.patch("mlx")`."""

import gc
import operator
import pickle
import weakref

import numpy as np
import pytest
from helpers import assert_same, held, numpy_dtype, skip_unless_patchable

import ctp
from ctp._base import trees
from ctp._evidence import manifest, probing

mx = pytest.importorskip("mlx.core")


@pytest.fixture(autouse=True)
def patch():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx") as patch, mx.stream(mx.cpu):
        yield patch


@pytest.fixture
def xp():
    return ctp.namespace("mlx")


def test_a_write_reaches_the_base_and_its_other_views(xp):
    x = xp.zeros((2, 3), dtype=xp.int32)
    column, flat = x.T[1], ctp.reshape(x, -1)
    for i, row in enumerate(x):
        row += i + 1
    ctp.slice(ctp.transpose(x), [("range", 1, 2, 1), ("all",)])[0][1] = 9
    assert x.tolist() == [[1, 1, 1], [2, 9, 2]]
    assert (column.tolist(), flat.tolist()) == ([1, 9], [1, 1, 1, 2, 9, 2])


@pytest.mark.parametrize("dtype", held("mlx"))
def test_every_dtype_through_a_view_that_no_slice_describes(xp, dtype):
    expected = (np.arange(16) % 3).astype(numpy_dtype(dtype))
    x = xp.asarray(expected)
    ours, numpys = (a[1:13].reshape(3, 4)[::-1, ::3] for a in (x, expected))
    for array, view in ((x, ours), (expected, numpys)):
        view[0] = 1
        array[:5] = 0
    assert_same(x, expected)
    assert_same(ours, numpys)


@pytest.mark.parametrize(
    "ours, numpys",
    [
        (lambda xp, x: x.moveaxis(0, -1), lambda a: np.moveaxis(a, 0, -1)),
        (lambda xp, x: x.split(2, axis=1)[1], lambda a: a[:, 2:]),
        (lambda xp, x: x.transpose(1, 0), np.transpose),
        (lambda xp, x: x.reshape(-1, stream=mx.cpu), np.ravel),
        (lambda xp, x: xp.unflatten(x, 1, (2, 2)), lambda a: a.reshape(3, 2, 2)),
        (lambda xp, x: xp.atleast_3d(x, x[0])[1], lambda a: np.atleast_3d(a[0])),
        (lambda xp, x: xp.broadcast_arrays(x[0], x)[1], lambda a: a),
        (lambda xp, x: xp.view(x, xp.int32), lambda a: a.view("int32")),
        (lambda xp, x: x.view(float), lambda a: a.view(float)),
        (lambda xp, x: x[np.int64(1)], lambda a: a[1]),
        (lambda xp, x: xp.from_dlpack(x), lambda a: a),
    ],
)
def test_the_spellings_that_are_mlxs_own(xp, ours, numpys):
    expected = np.arange(12, dtype="float32").reshape(3, 4)
    x = xp.asarray(expected)
    ours(xp, x)[0] = numpys(expected)[0] = 7
    assert_same(x, expected)


def test_views_that_repeat_an_element_are_read_only(xp):
    x = xp.ones((1, 2))
    views = [xp.broadcast_to(x, (3, 2)), xp.broadcast_arrays(x, xp.ones((3, 1)))[0], xp.diagonal(x)]
    for view in [*views, views[0][0]]:
        with pytest.raises(ValueError, match="read-only.*copy"):
            view[0] = 5
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    x *= 2
    assert [view.tolist() for view in views] == [[[2, 2]] * 3, [[2, 2]] * 3, [2]]


def test_a_reshape_that_needs_a_copy_refuses_copy_false(xp):
    with pytest.raises(ctp.BackendError, match="copy=False"):
        ctp.reshape(xp.ones((2, 3)).T, 6, copy=False)


def test_iteration_sees_writes_and_refuses_rank_0(xp):
    x, seen = xp.zeros(3), []
    for element in x:
        seen.append(element)
        x += 1
    assert [element.item() for element in seen] == [0, 1, 2]
    with pytest.raises(TypeError):
        iter(xp.asarray(1))


#: The functions that return a view, or their argument, in NumPy.
VIEWS = {
    *("asarray", "broadcast_arrays", "broadcast_to", "expand_dims", "flip", "from_dlpack", "imag"),
    *("linalg.diagonal", "linalg.matrix_transpose", "matrix_transpose", "moveaxis", "permute_dims"),
    *("real", "reshape", "squeeze", "unstack"),
}


def check_results_are_new(xp, results, arguments):
    """Each result is row-major, and a write to it changes nothing else."""
    inputs, results = (
        [x for x in trees.flatten(tree)[0] if isinstance(x, mx.array)]
        for tree in (arguments, results)
    )
    for result in results:
        others = [x for x in (*inputs, *results) if x is not result]
        before = [ctp.to_array(x, copy=True) for x in others]
        xp.reshape(result, (-1,), copy=False)[...] = result.reshape(-1) == 0
        for x, expected in zip(others, before, strict=True):
            assert_same(x, expected)
        assert not any(result is x for x in inputs)


def test_no_other_function_returns_a_view(xp):
    backend, count = ctp.find_backend("mlx"), 0
    for name, operation in manifest.CALLABLES.items():
        for dtype in ("int32", "float32", "complex64"):
            if dtype in operation.dtypes and name not in VIEWS and operation.call is None:
                args, kwargs = probing.arguments(backend, operation.sample_for(dtype), dtype)
                check_results_are_new(xp, operation.function(xp)(*args, **kwargs), (args, kwargs))
                count += 1
    assert count > 200


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 2, 2), (600, 3, 3)])
def test_nor_does_one_that_has_nothing_to_do(xp, shape, dtype):
    x = xp.astype(xp.eye(shape[-1]) + xp.ones(shape), getattr(xp, dtype))
    results = [
        xp.diff(x, n=0),
        xp.repeat(x, 1),
        xp.repeat(x, xp.asarray([1]), axis=0),
        xp.tile(x, (1,)),
        xp.roll(x, 0),
        xp.concat([x]),
        xp.stack([x]),
        xp.meshgrid(x[..., 0].reshape(-1)),
        xp.full(x.shape, x),
        xp.sum(x, axis=()),
        xp.prod(x, axis=()),
        xp.cumulative_sum(x, axis=0),
        xp.cumulative_prod(x, axis=0),
        xp.linalg.matrix_power(x, 1),
        xp.linalg.matrix_power(x, 0),
        xp.linalg.trace(x),
        xp.tensordot(x, xp.ones((), dtype=x.dtype), axes=0),
        x @ x,
        xp.ones(shape[-1], dtype=x.dtype) @ x,
    ]
    if dtype != "complex64":
        results += [xp.clip(x), xp.mean(x, axis=()), xp.unique_all(x), xp.nonzero(x)]
    if dtype != "int32":
        results += [xp.linalg.inv(x), xp.linalg.solve(x, x[..., :1]), xp.linalg.qr(x)]
        results += [xp.linalg.cholesky(x, upper=True), xp.linalg.svd(x, full_matrices=False)]
    for result in results:
        check_results_are_new(xp, result, x)


IN_PLACE = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "lshift", "rshift"),
)


@pytest.mark.parametrize("name", IN_PLACE)
def test_an_in_place_operator_keeps_the_dtype_or_refuses_as_numpys_does(xp, name):
    update = getattr(operator, f"i{name}")
    dtypes = ("bool", "uint8", "int8", "int32", "float32", "float64")
    operands = [2, 1.5, 1j, np.float32(1.5), *(np.ones((2, 2), dtype) for dtype in dtypes)]
    for dtype in dtypes[1:]:
        for operand in operands[5:] if name == "matmul" else operands:
            expected = np.array([[2, 4], [6, 8], [1, 3]], dtype)
            x = xp.asarray(expected)
            ours = xp.asarray(operand) if isinstance(operand, np.ndarray) else operand
            try:
                update(expected[1:], operand)
            except TypeError:
                with pytest.raises((TypeError, ValueError, RuntimeError)):
                    update(x[1:], ours)
            else:
                update(x[1:], ours)
            assert ctp.dtype(x) == dtype
            np.testing.assert_allclose(ctp.to_array(x), expected, rtol=1e-6)


def test_an_in_place_operator_never_truncates_or_grows(xp):
    x = xp.asarray([2, 4])
    for key in (slice(None), 0, x > 0, xp.asarray([1])):
        with pytest.raises(ctp.DTypeError, match="float32.*int32"):
            x[key] += 1.5
    with pytest.raises(ctp.ShapeError):
        x += xp.ones((2, 2), dtype=x.dtype)
    assert_same(x, np.int32([2, 4]))


def squares_of_changed(x):
    """For `x = [a, b, c, d]`, this is `(3a)² + (3b + d)² + (c + d)² + d²`."""
    y = x * 1
    matrix, middle = y.reshape(2, 2), y[1:3]
    matrix[0] *= 3
    middle += matrix.T[1, 1]
    return (matrix * matrix).sum()


def test_transformations_follow_writes_through_views(xp):
    x = xp.asarray([1.0, 2.0, 3.0, 4.0])
    for grad in (mx.grad, ctp.grad):
        assert grad(squares_of_changed)(x).tolist() == [18, 60, 14, 42]
    assert mx.compile(squares_of_changed)(x).item() == 174
    assert mx.vmap(squares_of_changed)(xp.stack([x, 2 * x])).tolist() == [174, 696]
    assert x.tolist() == [1, 2, 3, 4]


def test_gradients_follow_writes_to_complex_parts_and_irregular_views(xp):
    def parts(x):
        z = x * (1 + 2j)
        real = z.real
        z.imag[...] *= 3
        z *= 2
        return xp.sum(real + z.imag)

    def irregular(x):
        y = x * 1
        y[1:7].reshape(2, 3)[:, ::2] *= 5
        return xp.sum(y)

    assert mx.grad(parts)(xp.ones(2)).tolist() == [14, 14]
    assert mx.grad(irregular)(xp.ones(8)).tolist() == [1, 5, 1, 5, 5, 1, 5, 1]


def test_a_base_lives_only_as_long_as_a_view_of_it(xp):
    gc.disable()
    try:
        x = xp.zeros(5000)
        base, first = weakref.ref(x), weakref.ref(x := x[1:])
        while x.size > 2:
            x = x[1:]
        assert first() is None
        x += 1
        assert base()[-3:].tolist() == [0, 1, 1]
        del x
        assert base() is None
    finally:
        gc.enable()


def test_views_that_are_dropped_leave_nothing(xp):
    def work():
        for _ in range(300):
            x = xp.zeros((100, 100))
            x[1].reshape(10, 10).T[0] = 1
            np.asarray(x[0])

    work()
    objects, memory = len(gc.get_objects()), mx.get_active_memory()
    work()
    assert len(gc.get_objects()) - objects < 100
    assert mx.get_active_memory() - memory < 100_000


def test_a_write_leaves_alone_the_views_that_it_misses(xp, monkeypatch):
    from ctp_adapters.mlx.patch import layouts

    x, reads = xp.zeros((50, 50)), []
    read = layouts.read
    monkeypatch.setattr(layouts, "read", lambda *args: reads.append(1) or read(*args))
    columns = list(x.T)
    for i, column in enumerate(columns):
        column += i
    x[:, 3] = -1
    assert (len(reads), columns[3][7].item(), x[5, 49].item()) == (1, -1, 49)


def test_undoing_the_patch_ends_every_view(xp, patch):
    x = xp.zeros(4)
    base, view = weakref.ref(x), x[:2]
    patch.undo()
    later = xp.reshape(x, (2, 2))
    view[0] = 1
    with ctp.patch("mlx"):
        view[1] = 2
        later += 5
    assert (x.tolist(), view.tolist()) == ([0] * 4, [1, 2])
    del x
    assert base() is None


def test_a_pickled_view_is_a_copy(xp):
    x = xp.zeros(3)
    loaded = pickle.loads(pickle.dumps(x[1:]))
    loaded += 1
    assert (x.tolist(), loaded.tolist()) == ([0, 0, 0], [1, 1])


@pytest.mark.parametrize("axis", [0, -1, None])
def test_put_along_axis_writes_in_place_only_under_the_patch(xp, patch, axis):
    expected = np.arange(9.0).reshape(3, 3)
    x, indices = xp.asarray(expected), np.array([2, -4] if axis is None else [[1, 0], [0, -1]])
    np.put_along_axis(expected[1:, :2] if axis is not None else expected, indices, 0.1, axis)
    xp.put_along_axis(x[1:, :2] if axis is not None else x, xp.asarray(indices), 0.1, axis)
    assert_same(x, expected)
    patch.undo()
    xp.put_along_axis(
        x, xp.asarray(indices[:1, :1] if axis is not None else indices), xp.asarray(7.0), axis
    )
    assert_same(x, expected)
