"""The public surface, its types, and what importing does."""

import inspect
import re
import shutil
import sys

import pytest
from helpers import ROOT, python, run

import ctp
import ctp_conformance

# Every line here is a promise to programs that exist: add to it, and change nothing.
PUBLIC = """
ArgumentError < Error ValueError
Backend(name, namespace, *, device_type='cpu', capabilities=None) .device .device_type .features
  .name
BackendError < Error
DTypeError < Error TypeError
Error < Exception
Namespace
NotImplementedError < Error NotImplementedError
ShapeError < Error ValueError
Tensor
add(x, y)
as_dtype(x, dtype)
associative_scan(combine, xs, /, *, axis=0, reverse=False)
available_backends()
backend_of(x)
capabilities(backend)
cond(predicate, if_true, if_false, /, *operands)
copy(x)
custom_derivative(function, /, *, jvp=None, vjp=None)
default_backend(*, prefer=None, require=())
device(x)
dtype(x)
evaluate(tree, /)
extra
find_backend(key)
grad(function, /, *, argnums=0, has_aux=False, engine=None)
hessian(function, /, *, argnums=0, engine=None)
jacobian(function, /, *, argnums=0, mode='auto', engine=None)
jit(function=None, /, *, engine=None)
jvp(function, primals, tangents, /, *, engine=None)
map_blocks(function, data, /, *args, rows=None)
missing_capabilities(backend, capabilities)
mm(a, b)
mul(x, y)
namespace(*backend_or_arrays, api_version=None, use_compat=None)
patch(backend)
random
rank(x)
register_backend(backend, *, priority=0)
require_capabilities(backend, capabilities, *, context=None)
reshape(x, shape, *, copy=None)
scan(step, state, xs=None, /, *, length=None, reverse=False)
shape(x)
size(x)
slice(x, spec)
sparse
special
stop_gradient(tree, /)
sum_blocks(function, data, /, *args, rows=None)
supports(backend, capability, *, dtype=None)
tensor(backend, obj, *, dtype=None, order='auto')
to_array(x, *, copy=None, dtype=None)
to_backend(x, backend, *, dtype=None, copy=None)
transpose(x, axes=None)
tree_map(function, tree, /, *others)
value_and_grad(function, /, *, argnums=0, has_aux=False, engine=None)
vjp(function, /, *primals, engine=None)
vmap(function, /, *, in_axes=0, out_axes=0)
while_loop(condition, body, state, /, *, max_steps=None)
at(x, /)
bincount(x, /, *, weights=None, length=None)
cdist(x, y, /, *, metric='euclidean')
convolve(x, kernel, /, *, mode='full')
cumulative_max(x, /, *, axis=None)
cumulative_min(x, /, *, axis=None)
einsum(subscripts, /, *operands)
expm(a, /)
histogram(x, /, *, bins=10, range=None, weights=None)
interp(x, points, values, /, *, left=None, right=None)
lstsq(a, b, /, *, rtol=None)
lu_factor(a, /)
lu_solve(factors, b, /)
matrix_function(a, function, /)
median(x, /, *, axis=None, keepdims=False, nan_policy='propagate')
nanstd(x, /, *, axis=None, correction=0.0, keepdims=False)
nanvar(x, /, *, axis=None, correction=0.0, keepdims=False)
quantile(x, q, /, *, axis=None, keepdims=False, method='linear', weights=None,
  nan_policy='propagate')
sliding_windows(x, size, /, *, axis=-1, step=1)
solve_triangular(a, b, /, *, upper=False, unit_diagonal=False)
top_k(x, k, /, *, axis=-1, mode='largest')
betainc(a, b, x, /) betaln(a, b, /) digamma(x, /) erf(x, /) erfc(x, /) erfinv(x, /) expit(x, /)
gammainc(a, x, /) gammaincc(a, x, /) gammaln(x, /) log_ndtr(x, /) log_softmax(x, /, *, axis=None)
logit(p, /) logsumexp(x, /, *, axis=None, keepdims=False) ndtr(x, /) ndtri(p, /)
softmax(x, /, *, axis=None) xlogy(x, y, /)
Generator(backend, seed, *, stream=0, algorithm='threefry') .beta(shape, *, a, b, dtype=None)
  .binomial(shape, *, n, p, dtype=None) .bits(shape) .choice(n, shape, *, p=None, replace=True)
  .counter .dirichlet(shape, *, a, dtype=None) .gamma(shape, *, a, scale=1.0, dtype=None)
  .integers(shape, *, low=0, high, dtype=None) .normal(shape, *, loc=0.0, scale=1.0, dtype=None)
  .permutation(n) .poisson(shape, *, rate, dtype=None) .spawn(n) .uniform(shape, *, low=0.0,
  high=1.0, dtype=None)
Matrix(values, rows, columns, /, *, shape) .T .dtype .sum(axis=None) .take_rows(indices, /)
  .to_dense() .to_scipy() .with_values(values, /)
asmatrix(x, backend=None, /)
assert_close(actual, expected, *, rtol=None, atol=0.0, check_dtype=False)
run_conformance(backend, *, tiers='ABCD')
"""


def describe(name, obj):
    if inspect.isclass(obj) and issubclass(obj, Exception):
        return f"{name} < {' '.join(base.__name__ for base in obj.__bases__)}"
    if not inspect.isfunction(obj) and not (inspect.isclass(obj) and "__init__" in vars(obj)):
        return name
    parameters = inspect.signature(obj).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    members = sorted(vars(obj).items()) if inspect.isclass(obj) else []
    return " ".join(
        [
            f"{name}{inspect.Signature(bare)}",
            *(describe(f".{n}", m) for n, m in members if n[0] != "_"),
        ]
    )


def test_the_public_names_and_signatures():
    modules = (ctp, ctp.extra, ctp.special, ctp.random, ctp.sparse, ctp_conformance)
    found = [describe(name, getattr(module, name)) for module in modules for name in module.__all__]
    assert " ".join(found).split() == PUBLIC.split()
    assert {name for name in vars(ctp) if name[0] != "_"} == set(ctp.__all__)


def test_importing_changes_nothing(tmp_path):
    python(
        """
        import sys
        before = set(sys.modules)
        import ctp
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        assert loaded - sys.stdlib_module_names == {"ctp"}, loaded
        assert not loaded & {"logging", "inspect", "dataclasses", "json", "ctypes"}
        """,
        CTP_CACHE_DIR=tmp_path,
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site = tmp_path / "site"
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    packages = ["ctp", "ctp_adapters", "ctp_conformance"]
    assert sorted(path.parent.name for path in site.glob("*/py.typed")) == packages
    code = f"""
import {", ".join(packages)}
assert all(p.__file__.startswith({str(site)!r}) for p in ({", ".join(packages)}))
assert ctp_conformance.run_conformance("numpy").ok
"""
    run(sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=site)


USER_CODE = """
import numpy as np
import ctp

def centre(x: ctp.Tensor, xp: ctp.Namespace) -> ctp.Tensor:
    centred: ctp.Tensor = x - xp.mean(x, axis=0, keepdims=True)
    return centred

xp = ctp.namespace("numpy")
values = xp.linalg.svd(centre(np.eye(2), xp), full_matrices=False).S
eps: float = xp.finfo(xp.float32).eps
xp.linalg.svdd(values)  # attr-defined
xp.summ(values)  # attr-defined
xp.sum(values, axes=0)  # call-arg
xp.linalg.qr(values, mode="full")  # arg-type
xp.linalg.svd(values).s  # attr-defined
centre([1.0], xp)  # arg-type
"""


@pytest.mark.slow
def test_mypy_checks_code_that_uses_xp(tmp_path):
    (tmp_path / "user.py").write_text(USER_CODE)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "user.py"]
    output = run(*command, cwd=tmp_path, check=False, MYPYPATH=ROOT).stdout
    found = re.findall(r"^user.py:(\d+): error: .*\[(.*)\]$", output, re.MULTILINE)
    lines = enumerate(USER_CODE.splitlines(), 1)
    assert found == [(str(n), line.partition("# ")[2]) for n, line in lines if "# " in line], output


def test_the_type_of_xp_has_every_function():
    from ctp._evidence import manifest
    from ctp._seam import standard

    assert set(standard.FUNCTIONS) == set(manifest.FUNCTIONS)
