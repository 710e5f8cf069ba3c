"""JAX programs on Tenon against XLA, which is the outside judge of the interpreter too."""

import json

import inplace
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scoreboard
import workloads
from jax import lax

RNG = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return RNG.standard_normal(shape).astype(dtype)


def whole(low, high, *shape, dtype=np.int32):
    return RNG.integers(low, high, shape).astype(dtype)


def with_gradient(function):
    def both(*arguments):
        value, pull_back = jax.vjp(function, *arguments)
        return value, pull_back(jnp.cos(value))

    return both


def convolution(*settings, **more):
    return with_gradient(lambda x, w: lax.conv_general_dilated(x, w, *settings, **more))


def pool(init, op, *settings):
    return with_gradient(lambda x: lax.reduce_window(x, init, op, *settings))


def special_functions(x):
    special = jax.scipy.special
    names = "sinh cosh arcsin arccos arctan arcsinh arctanh expm1 log1p cbrt tan exp2 sinc".split()
    return (
        [getattr(jnp, name)(x) for name in names],
        special.erf(x),
        special.gammaln(x + 2),
        special.erfinv(x),
    )


def integer_functions(a, b):
    return a // b, a % b, a**3, a << b, a >> b, lax.population_count(a), lax.clz(a), jnp.gcd(a, b)


def indexed_updates(x, i, j, u):
    at = x.at[i, j]
    return at.add(u), at.max(u), at.mul(u), at.get(mode="fill", fill_value=9), at.get(mode="clip")


def recurrence(w, xs):
    def step(h, x):
        h = lax.cond(x[0] > 0, lambda: jnp.tanh(h @ w + x), lambda: h / 2)
        return h, h

    return lax.scan(step, xs[0], xs, reverse=True)[1]


def collatz(n):
    def step(state):
        return jnp.where(state[0] % 2, 3 * state[0] + 1, state[0] // 2), state[1] + 1

    return lax.while_loop(lambda state: state[0] > 1, step, (n, 0))[1]


def random_numbers(seed):
    key = jax.random.key(seed)
    return (
        jax.random.randint(key, (99,), 0, 1000),
        jax.random.permutation(key, 300),
        jax.random.normal(key, (50, 7), jnp.float32),
        jax.random.categorical(key, jnp.arange(40.0) / 9, shape=(20,)),
        jax.random.gamma(key, 2.0, (30,), jnp.float32),
    )


def sharded(x):
    mesh = jax.sharding.Mesh(jax.devices()[:1], ("only",))
    return lax.with_sharding_constraint(x, jax.sharding.NamedSharding(mesh, jax.P("only"))) + 1


def in_bf16(x, w):
    y = jax.nn.relu(x.astype(jnp.bfloat16) @ w.astype(jnp.bfloat16))
    return y.astype(jnp.float32), y.astype(jnp.float16).max(0)


CASES = {
    "special functions": (special_functions, np.tanh(normal(300))),
    "f64": (
        lambda x: (special_functions(x), jnp.linalg.norm(x), jnp.outer(x, x) @ x),
        np.tanh(normal(70, dtype=float)),
    ),
    "s8": (
        integer_functions,
        whole(-128, 128, 200, dtype=np.int8),
        whole(-3, 12, 200, dtype=np.int8),
    ),
    "u64": (
        integer_functions,
        whole(0, 2**63, 90, dtype=np.uint64),
        whole(0, 70, 90, dtype=np.uint64),
    ),
    "bf16": (in_bf16, whole(-3, 4, 70, 90).astype("f"), whole(-3, 4, 90, 50).astype("f")),
    "einsum": (
        with_gradient(lambda a, b: jnp.einsum("abcd,dbec->eab", a, b)),
        normal(13, 3, 5, 7),
        normal(7, 3, 19, 5),
    ),
    "large odd product": (lambda a, b: jnp.tanh(a.T @ b / 20), normal(601, 263), normal(601, 517)),
    "NCHW strided": (
        convolution((2, 1), "SAME", rhs_dilation=(1, 2)),
        normal(3, 5, 17, 14),
        normal(7, 5, 3, 2),
    ),
    "grouped": (
        convolution((2,), [(3, -1)], feature_group_count=3),
        normal(2, 6, 21),
        normal(9, 2, 4),
    ),
    "depthwise": (
        convolution(
            (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"), feature_group_count=24
        ),
        normal(2, 19, 19, 24),
        normal(3, 3, 1, 24),
    ),
    "transposed 3-d": (
        convolution(
            (1, 1, 1), [(1, 2)] * 3, (2, 2, 1), dimension_numbers=("CHNWD", "WOHDI", "DNHCW")
        ),
        normal(3, 4, 2, 5, 6),
        normal(2, 5, 3, 2, 3),
    ),
    "overlapping max pool": (
        pool(-jnp.inf, lax.max, (1, 3, 3), (1, 2, 2), "SAME"),
        normal(4, 21, 18),
    ),
    "dilated sum pool": (
        pool(0.0, lax.add, (2, 3), (1, 2), [(1, 0), (2, 2)], (2, 1), (1, 2)),
        normal(9, 15),
    ),
    "indices out of range": (
        indexed_updates,
        normal(9, 7, 3),
        whole(-12, 12, 40),
        whole(0, 8, 40),
        normal(40, 3),
    ),
    "unique indices": (
        with_gradient(
            lambda x, u: x.at[jnp.arange(900) * 7 % 901].add(jnp.tanh(u), unique_indices=True) * 2
        ),
        normal(901, 130),
        normal(900, 130),
    ),
    "batched windows": (
        with_gradient(
            lambda x: jax.vmap(lambda r, i: lax.dynamic_slice(r, (i, 1), (3, 2)))(
                x, jnp.arange(6) * 2
            )
        ),
        normal(6, 9, 4),
    ),
    "cumulative": (
        lambda x: (
            jnp.cumsum(x, 0),
            lax.cummax(x, 1, reverse=True),
            jnp.cumprod(x[:9], 0),
            lax.cumlogsumexp(x, 1),
        ),
        normal(150, 130),
    ),
    "arg reductions": (
        lambda x: (x.argmax(), x.argmin(0), x.argmax(1), (x > 2).any(1)),
        whole(0, 50, 300, 301),
    ),
    "sorting": (
        lambda a, b: (
            jnp.lexsort((a, b)),
            jnp.sort(a, 0),
            jnp.argsort(b, descending=True),
            jnp.median(a, 1),
            lax.top_k(b, 7),
        ),
        normal(5, 400),
        whole(0, 9, 5, 400),
    ),
    "sets": (
        lambda x: (
            jnp.unique(x, size=30),
            jnp.bincount(x, length=40),
            jnp.nonzero(x > 30, size=9),
            jnp.searchsorted(jnp.sort(x), x),
        ),
        whole(0, 40, 200),
    ),
    "rearranging": (
        lambda x: (
            jnp.roll(x, 3),
            jnp.pad(x, 2, "reflect"),
            jnp.tile(x, (2, 3)),
            x.repeat(3, 1),
            jnp.triu(x),
            x[::-2, 1::3],
            jnp.kron(x, x),
        ),
        normal(11, 13),
    ),
    "resizing": (lambda x: jax.image.resize(x, (31, 9), "cubic"), normal(12, 20)),
    "empty": (
        lambda x, y: (x.sum(1), x @ x.T, jnp.concatenate([x, y], 1), jnp.sort(x).size),
        normal(3, 0),
        normal(3, 2),
    ),
    "gradient through a scan": (with_gradient(recurrence), normal(6, 6) / 3, normal(20, 6)),
    "batched while": (jax.vmap(collatz), whole(1, 999, 50)),
    "random numbers": (random_numbers, np.uint32(5)),
    "sharding": (sharded, normal(4)),
}


def check_on(tenon, folder, workload, *flag_sets):
    xla = scoreboard.Xla(workload)
    (folder / "p.hlo").write_bytes(xla.program("hlo"))
    np.savez(folder / "in.npz", *jax.tree.leaves(workload.arguments))
    wanted = jax.tree.leaves(xla.run()[0])
    for flags in flag_sets:
        tenon("run", "p.hlo", "in.npz", "-o", "out.npz", "--no-fallback", *flags.split())
        scoreboard.check_results(folder / "out.npz", wanted, workload.tolerance)


@pytest.mark.parametrize("name", CASES)
def test_operations_in_their_general_form(tenon, tmp_path, name):
    function, *arguments = CASES[name]
    is_wide = any(a.dtype.itemsize == 8 for a in arguments)
    with jax.enable_x64(is_wide):
        workload = workloads.Workload(
            function, tuple(arguments), tolerance=1e-12 if is_wide else 2e-5
        )
        check_on(
            tenon, tmp_path, workload, "--reference", "--device interp", "--threads 3", "--exact"
        )


@pytest.mark.parametrize("build", workloads.WORKLOADS)
def test_workloads(tenon, tmp_path, build):
    check_on(tenon, tmp_path, build(np.random.default_rng(1)), "--device cpu", "--threads 5")


@pytest.mark.parametrize("build", inplace.WORKLOADS)
def test_updates_in_place(tenon, tmp_path, build):
    workload = build(np.random.default_rng(1))
    check_on(tenon, tmp_path, workload, "--device cpu", "--device interp")
    assert json.loads(tenon("plan", "p.hlo", "--json").stdout)["temp_bytes"] <= workload.temp_limit
