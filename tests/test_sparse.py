"""`ctp.sparse`, against SciPy and dense NumPy."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import ROOT, assert_gives, assert_near, name_of, needs

import ctp
from ctp.sparse import Matrix, asmatrix

RANDOM = np.random.default_rng(0)
#: Out of order, with a repeated place, an explicit zero, and empty rows and columns.
VALUES, ROWS, COLUMNS = np.float32([1, 2, 0, 4, 5, -6]), [3, 0, 1, 3, 0, 3], [1, 4, 0, 1, 0, 2]
SCIPY = sp.coo_array((VALUES, (ROWS, COLUMNS)), shape=(4, 6))
DENSE = SCIPY.toarray()


def sample(xp, dtype="float32"):
    return Matrix(ctp.tensor(xp, VALUES.astype(dtype)), ROWS, COLUMNS, shape=(4, 6))


def dense(*shape):
    return RANDOM.integers(-5, 5, shape).astype("float32")


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"])
def test_products_for_each_of_scipys_formats(xp, form):
    A = asmatrix(sp.coo_matrix(SCIPY).asformat(form), xp)
    assert (A.shape, ctp.dtype(A.values)) == ((4, 6), "float32")
    for x in (dense(6), dense(6, 3), dense(2, 6, 3)):
        assert_gives(xp, A @ ctp.tensor(xp, x), DENSE @ x, "float32")
    if name_of(xp) == "array_api_strict":  # Its @ raises for an operand that it does not know.
        return
    for x in (dense(4), dense(3, 4), dense(2, 3, 4)):
        assert_gives(xp, ctp.tensor(xp, x) @ A, x @ DENSE, "float32")


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
def test_the_members(xp, dtype):
    A, expected = sample(xp, dtype), DENSE.astype(dtype)
    assert_gives(xp, A.to_dense(), expected, dtype)
    assert_gives(xp, A.T.to_dense(), expected.T)
    assert_gives(xp, (2 * A * np.float32(0.25)).to_dense(), expected / 2)
    assert_gives(xp, A @ [1, 2, 3, 4, 5, 6], expected @ np.arange(1, 7))
    for axis in (None, 0, -1):
        assert_gives(xp, A.sum(axis=axis), expected.sum(axis))
    assert_gives(xp, A.with_values(A.values**2).sum(), 82)
    for chosen in ([3, 0, 3, -2], [2], []):
        assert_gives(xp, A.take_rows(chosen).to_dense(), expected[chosen])
    assert_gives(xp, A.take_rows(ctp.tensor(xp, [-1, 1])).sum(1), expected[[-1, 1]].sum(1))
    np.testing.assert_array_equal(A.to_scipy().toarray(), expected)
    assert_gives(xp, asmatrix(ctp.tensor(xp, expected)).T.sum(0), expected.sum(1))


def test_odd_shapes_and_dtypes(xp):
    assert_gives(xp, asmatrix(np.zeros((2, 3), "float32"), xp) @ [1.0, 2.0, 3.0], [0, 0])
    row = Matrix(ctp.tensor(xp, [1.0, 2.0, 3.0]), [0, 0, 0], [2, 0, 1], shape=(1, 3))
    assert_gives(xp, row @ [1.0, 10.0, 100.0], [132])
    assert_gives(xp, row @ xp.zeros((3, 0)), np.zeros((1, 0)))
    links = Matrix(ctp.tensor(xp, [True, True, True]), [0, 1, 1], [1, 0, 0], shape=(2, 2))
    assert_gives(xp, links.to_dense(), [[0, 1], [1, 0]], "bool")
    assert_gives(xp, links @ [3.0, 4.0], [4, 6])


def test_more_places_than_int32_counts(xp):
    n = 100_000
    A = asmatrix(sp.coo_array((np.float32([2, 3]), ([n - 1, 5], [n - 1, 7])), shape=(n, n)), xp)
    found = ctp.to_array(A @ xp.arange(n, dtype=xp.float32))
    assert (found[5], found[-1], np.count_nonzero(found)) == (21, 2 * (n - 1), 2)
    assert A.take_rows([n - 1]).to_scipy()[0, n - 1] == 2


def test_bad_input_is_refused(xp):
    one, A = ctp.tensor(xp, [1.0]), sample(xp)
    for rows in ([4], [-1], [2**32], ctp.tensor(xp, [4]), ctp.tensor(xp, [-1])):
        with pytest.raises(ctp.Error, match="out of (range|bounds)"):
            ctp.to_array(Matrix(one, rows, [0], shape=(4, 6)).sum(axis=1))
    with pytest.raises(ctp.Error, match="out of (range|bounds)"):
        ctp.to_array(A.take_rows(ctp.tensor(xp, [4])).sum())
    for error, message, call in [
        (ctp.ShapeError, "one length", lambda: Matrix(one, [0, 1], [0], shape=(4, 6))),
        (ctp.ShapeError, "one length", lambda: A.with_values(one)),
        (ctp.ShapeError, "two sizes", lambda: Matrix(one, [0], [0], shape=(4,))),
        (ctp.DTypeError, "integral", lambda: Matrix(one, [0.5], [0], shape=(4, 6))),
        (ctp.ShapeError, "do not fit", lambda: A @ xp.ones(4)),
        (ctp.ShapeError, "only a scalar", lambda: A * xp.ones(6)),
        (TypeError, "must be dense", lambda: A @ A.T),
        (ctp.ShapeError, "two axes", lambda: asmatrix([1, 2])),
        (TypeError, "ctp.sparse.asmatrix", lambda: ctp.namespace(SCIPY)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_it_is_a_tree(xp):
    A = sample(xp)
    assert_near(pickle.loads(pickle.dumps(A)).to_dense(), DENSE)
    moved = ctp.to_backend(A, "numpy", dtype="float64")
    assert (moved.dtype, moved.rows.dtype, moved.shape) == (np.float64, np.int32, (4, 6))
    assert_near(ctp.tree_map(lambda a, b: a + b, A, A).to_dense(), 2 * DENSE)
    x = ctp.tensor(xp, stack := dense(3, 6))
    assert_near(ctp.vmap(lambda A, x: A @ x, in_axes=(None, 0))(A, x), stack @ DENSE.T)
    sums = ctp.vmap(lambda v: A.with_values(v).sum(1))(xp.stack([A.values, -A.values]))
    assert_near(sums, [DENSE.sum(1), -DENSE.sum(1)])
    last, ys = ctp.scan(lambda A, x: (A * 2, A @ x), A, x)
    assert_near(ys, [[1], [2], [4]] * (stack @ DENSE.T))
    assert_near(last.to_dense(), 8 * DENSE)


@pytest.mark.slow_on("torch", "mlx")
@pytest.mark.parametrize(
    "library", [pytest.param(n, marks=needs(n)) for n in ("jax", "torch", "mlx")]
)
def test_compiled(library):
    xp, x, calls = ctp.namespace(library), dense(6), []

    @ctp.jit
    def both_ways(A, x):
        calls.append(None)
        return Matrix(A.values, A.rows, A.columns, shape=A.shape) @ x @ A

    for _ in range(3):
        assert_near(both_ways(sample(xp), ctp.tensor(xp, x)), DENSE @ x @ DENSE)
    assert len(calls) < 3 or library == "torch"  # Dynamo repeats a side effect.


@pytest.mark.parametrize(
    "library", [pytest.param(n, marks=needs(n)) for n in ("jax", "torch", "mlx")]
)
def test_gradients_for_the_values_and_the_dense_operand(library):
    xp, x, weights = ctp.namespace(library), dense(6, 2), dense(4, 2)

    def loss(A, x):
        return xp.sum(ctp.tensor(xp, weights) * (A @ x))

    by_matrix, by_x = ctp.grad(loss, argnums=(0, 1))(sample(xp), ctp.tensor(xp, x))
    assert_near(by_matrix.values, (weights @ x.T)[ROWS, COLUMNS])
    assert (by_matrix.shape, ctp.to_array(by_matrix.rows).tolist()) == ((4, 6), ROWS)
    assert_near(by_x, DENSE.T @ weights)


@needs("jax")
def test_numpy_borrows_the_gradient():
    A = sample(ctp.namespace("numpy"))
    assert_near(ctp.grad(lambda x: (A @ x).sum(), engine="jax")(dense(6)), DENSE.sum(0))
    by_matrix = ctp.grad(lambda A: (A * 3).sum(), engine="jax")(A)
    assert_near(by_matrix.with_values(by_matrix.values).sum(), 18)


@needs("jax")
def test_from_jax():
    from jax.experimental import sparse

    forms = sparse.BCOO, sparse.BCSR, sparse.COO, sparse.CSR, sparse.CSC
    for form in forms:
        A = asmatrix(form.fromdense(ctp.tensor("jax", DENSE), nse=9))
        assert_gives(ctp.namespace("jax"), A.to_dense(), DENSE)


@needs("torch")
@pytest.mark.filterwarnings("ignore:Sparse")
def test_from_pytorch():
    x = ctp.tensor("torch", DENSE)
    for form in (x.to_sparse(), x.to_sparse_csr(), x.to_sparse_csc(), x.to_sparse_bsr((2, 2))):
        assert_gives(ctp.namespace("torch"), asmatrix(form).to_dense(), DENSE)
    with pytest.raises(ctp.ShapeError, match="must be sparse"):
        asmatrix(x.to_sparse(1))


def test_from_pandas():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([[1.0, 0], [2, 3]])
    matrix = ctp.sparse.asmatrix(frame.astype(pd.SparseDtype(float, 0.0)))
    assert matrix.values.size == 3 and matrix.to_dense().tolist() == [[1, 0], [2, 3]]
    with pytest.raises(ValueError, match="fill value"):
        ctp.sparse.asmatrix(frame.astype(pd.SparseDtype(float, 2.0)))


@needs("dask")
def test_on_dask_it_is_lazy_and_chunked():
    import dask

    xp = ctp.namespace("dask")
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("It computed.")):
        A = Matrix(
            *[xp.asarray(np.array(a), chunks=2) for a in (VALUES, ROWS, COLUMNS)], shape=(4, 6)
        )
        results = A @ xp.ones((6, 2), chunks=(3, 1)), A.sum(0), A.take_rows([3, 0]).to_dense()
    assert A.values.npartitions == 3
    for found, expected in zip(
        results, (DENSE @ np.ones((6, 2)), DENSE.sum(0), DENSE[[3, 0]]), strict=True
    ):
        assert_gives(xp, found, expected)


def test_the_callers_indices_may_change_and_nothing_is_kept(xp):
    rows = np.array([0, 1], "int32")
    A = Matrix(ctp.tensor(xp, [1.0, 2.0]), rows, rows, shape=(2, 2))
    rows[:] = 0
    assert_gives(xp, A @ [1.0, 1.0], [1, 2])
    if name_of(xp) in ("numpy", "torch"):
        kept = weakref.ref(A.rows)
        del A
        gc.collect()
        assert kept() is None


def test_a_stored_matrix_opens():
    stored = (ROOT / "tests" / "stored" / "matrix.pickle").read_bytes()
    assert b"ctp.sparse._" not in stored
    assert pickle.loads(stored).to_dense().tolist() == [[0, 0, 1], [2, 0, 0]]
