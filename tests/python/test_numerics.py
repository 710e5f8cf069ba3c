"""Complex and small types, transforms, factorisations and random bits, against XLA and NumPy."""

import itertools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
from jax import lax
from test_against_xla import RNG, normal, whole

SMALL_FLOATS = (
    "float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 "
    "float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn"
).split()


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64():
        yield


@pytest.fixture(params=["cpu", "interp"])
def run(request, tenon, tmp_path):
    """Runs a function on Tenon, as StableHLO for a platform with no library calls, or as text."""

    def run_function(function, *arguments, exact=False):
        text = function
        if callable(function):
            traced = jax.jit(function, keep_unused=True).trace(*arguments)
            text = traced.lower(lowering_platforms=("tpu",)).as_text()
        (tmp_path / "program").write_text(text)
        np.savez(tmp_path / "in.npz", *arguments)
        flags = ["--no-fallback", "--device", request.param, *(["--exact"] if exact else [])]
        tenon("run", "program", *(["in.npz"] if arguments else []), "-o", "out.npz", *flags)
        with np.load(tmp_path / "out.npz") as results:
            return [results[f"arr_{i}"] for i in range(len(results.files))]

    return run_function


def complex_normal(*shape, dtype=np.complex64):
    return (normal(*shape, dtype=float) + 1j * normal(*shape, dtype=float)).astype(dtype)


def assert_near(found, wanted, places=30):
    for got, want in zip(found, map(np.asarray, jax.tree.leaves(wanted)), strict=True):
        assert got.shape == want.shape
        unit = np.finfo(got.dtype).eps * np.abs(want).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=0, atol=places * unit)


def assert_same(found, wanted):
    for got, want in zip(found, jax.tree.leaves(wanted), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_programs_and_their_gradients(run, dtype):
    def energy(z, w, k):
        y = jnp.tanh(z @ w / 9) * jnp.exp(1j * z.real[:, :1]) / (2 + z.sum(1, keepdims=True) ** 2)
        y = lax.conv(y[None, None], k[None, None], (1, 1), "SAME")[0, 0]
        y = y.at[jnp.array([0, 3, 3])].add(jnp.sqrt(y[:3])).cumsum(0)
        y = lax.fori_loop(0, 3, lambda i, y: jnp.roll(y, i, 0) * 0.5j + jnp.log1p(y), y)
        return jnp.abs(y).sum() + jnp.angle(y.prod(1) + 9).sum()

    def function(z, w, k):
        return jax.value_and_grad(energy, (0, 1, 2))(z, w, k), jnp.sort(z, 1), z.max(0), z.conj().T

    arguments = [complex_normal(*shape, dtype=dtype) for shape in [(7, 5), (5, 4), (3, 2)]]
    assert_near(run(function, *arguments), jax.jit(function)(*arguments), places=400)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_small_floats_round_as_xla_does(run, name):
    every = np.arange(1 << ml_dtypes.finfo(name).bits, dtype=np.uint8).view(name).astype("f")
    finite = np.sort(every[np.isfinite(every) & (np.abs(every) > 1e-37)])
    ties = finite[1:] / 2 + finite[:-1] / 2
    edges = [np.inf, -np.inf, np.nan, 0, -0.0, 3e38, finite[-1] * 1.04, finite[-1] * 1.2]
    x = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, 9e37), edges])
    x = x.astype(np.float32)

    def function(x):
        small = x.astype(name)
        return small.astype(jnp.float32), jnp.signbit(small.astype(jnp.float32)) & (small == small)

    assert_same(run(function, x), jax.jit(function)(x))


def test_a_quantised_layer(run):
    def layer(x, packed, scales):
        w = lax.bitcast_convert_type(packed, jnp.int4).reshape(16, -1)
        narrow = lax.dot(x.astype(jnp.float8_e4m3fn), scales, preferred_element_type=jnp.float32)
        wrapped = (w * w + w).astype(jnp.int8)
        return x @ w.astype(jnp.float32), narrow, wrapped, lax.top_k(scales, 2)[1]

    scales = whole(-8, 8, 16, 5).astype(ml_dtypes.float8_e5m2)
    arguments = whole(-20, 20, 3, 16).astype("f"), whole(0, 256, 16, 6, dtype=np.uint8), scales
    wanted = list(jax.jit(layer)(*arguments))
    wanted[2] = (np.asarray(wanted[2]) + 8) % 16 - 8  # XLA keeps more than the four bits
    assert_same(run(layer, *arguments), wanted)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_transforms_of_any_length(run, dtype):
    lengths = [1, 2, 7, 16, 17, 30, 127, 131, 262, 1000, 1009, 2048]
    signals = [complex_normal(2, length, dtype=dtype) for length in lengths]

    def transforms(fft, *signals):
        return [
            (fft.fft(z), fft.ifft(z), fft.rfft(z.real), fft.irfft(z[:, : n // 2 + 1], n))
            for z, n in zip(signals, lengths, strict=True)
        ]

    wanted = transforms(np.fft, *(z.astype(complex) for z in signals))
    assert_near(run(lambda *signals: transforms(jnp.fft, *signals), *signals), wanted, places=8)


def test_transforms_in_several_dimensions(run):
    def transforms(fft, z):
        axes = (1, 2, 3)
        return (
            fft.fftn(z, axes=axes),
            fft.ifft2(z),
            fft.rfftn(z.real, axes=axes),
            fft.irfftn(z, (6, 5, 13), axes),
            fft.fft(z[:0]),
        )

    z = complex_normal(2, 6, 5, 7)
    assert_near(run(lambda z: transforms(jnp.fft, z), z), transforms(np.fft, z.astype(complex)))


def test_short_prime_real_transforms_have_the_bits_of_xla(run):
    def function(x):
        return [jnp.fft.rfft(x[:, :n]) for n in (7, 11, 13, 17, 19)]

    x = normal(50, 19)
    assert_same(run(function, x, exact=True), jax.jit(function)(x))


@pytest.mark.parametrize(("size", "dtype"), [(1, "f4"), (16, "f8"), (37, "c8"), (70, "f4")])
def test_triangular_solves(run, size, dtype):
    kinds = list(itertools.product([False, True], repeat=5))
    a = np.eye(size) + complex_normal(2, size, size) / size
    b = complex_normal(2, size, 3)
    a, b = (x.astype(dtype) if dtype[0] == "c" else x.real.astype(dtype) for x in (a, b))

    def solve(a, b):
        names = "left_side lower transpose_a conjugate_a unit_diagonal".split()
        return [
            lax.linalg.triangular_solve(a, b if kind[0] else b.mT, **dict(zip(names, kind)))
            for kind in kinds
        ]

    assert_near(run(solve, a, b), jax.jit(solve)(a, b))


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("size", [1, 9, 53])
def test_cholesky_reads_one_triangle_and_marks_failure(run, size, lower):
    root = complex_normal(3, size, size, dtype=complex)
    a = root @ root.conj().mT + np.eye(size)
    wanted = np.stack([scipy.linalg.cholesky(matrix, lower) for matrix in a])
    a[1, size // 2, size // 2] = -1
    a[:, ~(np.tri(size, dtype=bool) if lower else np.tri(size, dtype=bool).T)] = np.nan
    shape = f"c128[3,{size},{size}]"
    flag = str(lower).lower()
    text = f"ENTRY e {{ a = {shape} parameter(0) r = {shape} cholesky(a), lower={flag} }}"
    (found,) = run(text, a)
    assert_near([found[::2]], wanted[::2], places=300)
    assert np.isnan(found[1]).all()


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
def test_random_bits_are_those_of_xla(run, algorithm):
    def draw(state):
        shapes = [(), (1,), (5,), (3, 4, 5), (3, 7, 5), (2, 0)]
        return [
            lax.rng_bit_generator(state, shape, dtype, algorithm)
            for shape in shapes
            for dtype in (np.uint8, np.uint16, np.uint32, np.uint64)
        ]

    state = np.array([0x123456789ABCDEF0, 2**64 - 3], np.uint64)
    assert_same(run(draw, state), jax.jit(draw)(state))


def test_rng_gives_new_numbers_of_its_distribution_each_time(run):
    uniform, again, whole_numbers, gauss = run("""ENTRY e {
        a = f32[] constant(2) b = f32[] constant(5) i = s8[] constant(-3) j = s8[] constant(4)
        u = f32[9000] rng(a, b), distribution=rng_uniform
        v = f32[9000] rng(a, b), distribution=rng_uniform
        w = s8[9000] rng(i, j), distribution=rng_uniform
        n = f32[9000] rng(a, b), distribution=rng_normal
        r = (f32[9000], f32[9000], s8[9000], f32[9000]) tuple(u, v, w, n) }""")
    assert scipy.stats.kstest(uniform, "uniform", (2, 3)).pvalue > 1e-3
    assert scipy.stats.kstest(gauss, "norm", (2, 5)).pvalue > 1e-3
    assert abs(np.corrcoef(uniform, again)[0, 1]) < 0.05
    values, counts = np.unique(whole_numbers, return_counts=True)
    assert values.tolist() == list(range(-3, 4))
    assert counts.min() > 1150


def test_functions_that_are_series(run):
    x = np.concatenate([RNG.uniform(0.01, 40, 200), [1e-9, 19.99, 20.01, 700]])
    order = whole(0, 6, x.size).astype(float)

    def function(x, order):
        return lax.bessel_i1e(-x), lax.zeta(order + 1.5, x), lax.polygamma(order, x)

    wanted = scipy.special.i1e(-x), scipy.special.zeta(order + 1.5, x)
    wanted += (scipy.special.polygamma(order.astype(int), x),)
    for got, want in zip(run(function, x, order), wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-12)


def test_ragged_dots_and_their_gradients(run):
    def function(x, w, sizes):
        y, pull_back = jax.vjp(lambda x, w: lax.ragged_dot(x, w, sizes), x, w)
        return y, pull_back(jnp.cos(y))

    arguments = normal(11, 5), normal(3, 5, 7), np.array([4, 0, 6], np.int32)
    assert (
        "chlo.ragged_dot"
        in jax.jit(function).trace(*arguments).lower(lowering_platforms=("tpu",)).as_text()
    )
    assert_near(run(function, *arguments), jax.jit(function)(*arguments))


@pytest.mark.parametrize(
    ("type", "tiny"), [("f32", np.float32(1e-40)), ("f64", np.float64(1e-310))]
)
def test_a_subnormal_is_itself_or_zero(tenon, tmp_path, type, tiny):
    functions = {
        "cbrt(x)": np.cbrt,
        "log(x)": np.log,
        "sign(x)": np.sign,
        "power(x, y)": lambda x: x**0.25,
        "atan2(x, x)": lambda x: np.arctan2(x, x),
    }
    np.savez(tmp_path / "in.npz", np.full(64, tiny), np.full(64, 0.25, tiny.dtype))
    for call, function in functions.items():
        (tmp_path / "p.hlo").write_text(f"""HloModule m
        ENTRY e {{ x = {type}[64] parameter(0)  y = {type}[64] parameter(1)
                   ROOT r = {type}[64] {call} }}""")
        tenon("run", "p.hlo", "in.npz", "-o", "out.npy")
        with np.errstate(divide="ignore"):
            either = [function(tiny), function(tiny * 0)]
        assert np.isclose(np.load(tmp_path / "out.npy")[0], either, 1e-5, 0).any(), call
