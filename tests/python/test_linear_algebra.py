"""JAX's linear algebra, exported for each platform, against XLA on the CPU.

Where the signs or the order of vectors are free, a function returns what does not depend on them.
"""

import functools
import os
import re

import jax
import jax.numpy as jnp
import jax.scipy.linalg as scipy_linalg
import numpy as np
import pytest
import scoreboard
from conftest import BUILD
from jax.lax import linalg
from test_formats import optimised

GPUS = ["cuda", "rocm"]


def matrices(dtype, *shape):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def adjoint(x):
    return x.mT.conj()


def with_gradient(function, x):
    value, pull_back = jax.vjp(function, x)
    return value, pull_back(value)


def systems(a, tall):
    positive = a @ adjoint(a) + jnp.eye(5, dtype=a.dtype)
    return (
        with_gradient(lambda a: jnp.linalg.solve(a, adjoint(tall)), positive + a),
        jnp.linalg.inv(positive),
        jnp.linalg.det(a),
        linalg.lu(tall),
        linalg.lu(tall.mT),
        with_gradient(jnp.linalg.cholesky, positive),
        linalg.triangular_solve(positive, tall, lower=False, transpose_a=True, conjugate_a=True),
        linalg.triangular_solve(a, tall, lower=True, transpose_a=True, unit_diagonal=True),
        linalg.tridiagonal_solve(a[:, 0].at[:, 0].set(0), a[:, 1] + 5, a[:, 2], tall.mT),
    )


def reflectors(a, tall):
    packed, scales = jnp.linalg.qr(tall, mode="raw")
    return (
        with_gradient(lambda x: linalg.qr(x, full_matrices=False), tall),
        linalg.qr(tall, full_matrices=True),
        linalg.qr(tall.mT),
        linalg.ormqr(packed.mT, scales, tall, left=True, transpose=True),
        linalg.ormqr(packed.mT, scales[:, :3], tall.mT, left=False, transpose=False),
    )


def hermitian(a, tall):
    def exponential(a, **options):
        vectors, values = linalg.eigh(a, **options)
        return (vectors * jnp.exp(values / 4).astype(a.dtype)[:, None]) @ adjoint(vectors), values

    upper = jnp.triu(a + adjoint(a))
    return with_gradient(exponential, a), exponential(upper, lower=False, symmetrize_input=False)


def singular(a, tall, **options):
    def polar(x, full):
        u, s, vh = linalg.svd(x, full_matrices=full, **options)
        return u[..., :5] @ vh[..., :5, :], s, adjoint(u) @ u, vh @ adjoint(vh)

    return polar(tall, True), polar(tall.mT, False), linalg.svd(a, compute_uv=False, **options)


def singular_by_qr(a, tall):
    return singular(a, tall, algorithm=linalg.SvdAlgorithm.QR)


def composite(a, tall):
    return (
        jnp.linalg.lstsq(tall[0], tall[1])[0],
        jax.grad(lambda x: jnp.linalg.norm(x, "nuc"))(tall[0]),
        scipy_linalg.expm(a[0]),
    )


def general(a, tall):
    values, left, right = linalg.eig(a)
    alone = jnp.linalg.eigvals(a)
    return (
        (right * values[:, None]) @ jnp.linalg.inv(right),
        jnp.linalg.solve(adjoint(left), values[..., None] * adjoint(left)),
        (alone**3).sum(1),
        linalg.qr(tall, pivoting=True, full_matrices=False),
        linalg.tridiagonal(a + adjoint(a), lower=True),
        linalg.tridiagonal(a + adjoint(a), lower=False),
        linalg.tridiagonal_solve(a[:, 0], a[:, 1] + 5, a[:, 2], tall.mT, perturb_singular=True),
    )


def similar_forms(a, tall):
    form, vectors = linalg.schur(a)
    (alone,) = linalg.schur(a, compute_schur_vectors=False)
    return (
        vectors @ form @ adjoint(vectors),
        jnp.tril(form, -2),
        jnp.trace(alone @ alone, axis1=1, axis2=2),
        scipy_linalg.hessenberg(a, calc_q=True),
    )


# The platforms that JAX has each for, and a custom call that the program for each must hold.
EVERYWHERE = ["cpu", *GPUS, "tpu"]
FAMILIES = {
    systems: (EVERYWHERE, "getrf|LuDecomposition"),
    reflectors: (EVERYWHERE, "geqrf|Qr"),
    hermitian: (EVERYWHERE, "evd|Eigh"),
    singular: (["cpu", *GPUS], "gesdd|gesvd"),
    singular_by_qr: (["cpu", *GPUS], "gesvd_"),
    composite: (EVERYWHERE, "getrf|LuDecomposition"),
    general: (["cpu", *GPUS], "geev|hybrid_eig"),
    similar_forms: (["cpu"], "gees"),
}


def export_for(platform, jitted, arguments, pattern):
    """JAX exports some targets only when told that they may change."""
    text = jitted.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()
    targets = set(re.findall(r"custom_call @(\w+)", text))
    assert any(re.search(pattern, target) for target in targets), targets
    allowed = [jax.export.DisabledSafetyCheck.custom_call(target) for target in targets]
    export = jax.export.export(jitted, platforms=[platform], disabled_checks=allowed)
    return bytes(export(*arguments).serialize())


@pytest.fixture(autouse=True)
def quick_compiles():
    """XLA's optimisation of machine code would take most of the time."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def run(tenon, tmp_path):
    def results(program, arguments, *flags, **options):
        (tmp_path / "program").write_bytes(program)
        np.savez(tmp_path / "in.npz", *arguments)
        done = tenon("run", "program", "in.npz", "-o", "out.npz", *flags, **options)
        assert "illegal value" not in done.stdout + done.stderr  # LAPACK's own complaint
        return list(np.load(tmp_path / "out.npz").values())

    return results


# Only the CPU's targets are named for their type, so two types are enough for the rest.
TYPES_EVERYWHERE = ["float32", "complex128"]
CASES = [(family, dtype) for family in FAMILIES for dtype in TYPES_EVERYWHERE]
CASES += [(f, dtype) for f in FAMILIES if f != composite for dtype in ("float64", "complex64")]


@pytest.mark.parametrize("family, dtype", CASES)
def test_every_platform_agrees_with_xla(run, tmp_path, family, dtype):
    platforms, pattern = FAMILIES[family]
    platforms = platforms if dtype in TYPES_EVERYWHERE else ["cpu"]
    arguments = (matrices(dtype, 2, 5, 5), matrices(dtype, 2, 7, 5))
    is_wide = np.finfo(dtype).bits == 64
    with jax.enable_x64(is_wide):
        jitted = jax.jit(family, keep_unused=True)
        wanted = jax.tree.leaves(jitted(*arguments))
        programs = [export_for(platform, jitted, arguments, pattern) for platform in platforms]
        programs.append(optimised(jitted, arguments))
    for program in programs:
        run(program, arguments, "--no-fallback")
        scoreboard.check_results(tmp_path / "out.npz", wanted, 1e-11 if is_wide else 1e-4)


def assert_close(results, wanted, tolerance=1e-4):
    for got, want in zip(results, jax.tree.leaves(wanted), strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_calls_that_only_gpus_have(run, dtype):
    def function(a, tall):
        return (
            linalg.cholesky_update(jnp.triu(a), tall[0]),
            linalg.symmetric_product(tall.T, a, alpha=2.0, beta=3.0, symmetrize_output=True),
            jax.random.bits(jax.random.key(7), (3, 50), "uint32"),
        )

    arguments = (matrices(dtype, 5, 5), matrices(dtype, 7, 5))
    with jax.enable_x64(True), jax._src.config.threefry_gpu_kernel_lowering(True):
        jitted = jax.jit(function)
        *wanted, bits = jitted(*arguments)
        for target in ("cholesky_update", "syrk", "threefry2x32"):
            program = export_for("cuda", jitted, arguments, target)
    *results, our_bits = run(program, arguments)
    assert_close(results, wanted)
    np.testing.assert_array_equal(our_bits, bits)


@pytest.mark.parametrize("algorithm", ["JACOBI", "POLAR"])
def test_algorithms_of_svd_that_only_gpus_have(run, algorithm):
    arguments = (matrices("complex64", 2, 5, 5), matrices("complex64", 2, 7, 5))
    jitted = jax.jit(functools.partial(singular, algorithm=linalg.SvdAlgorithm[algorithm]))
    program = export_for("cuda", jitted, arguments, f"gesvd{algorithm[0].lower()}")
    assert_close(run(program, arguments), jax.jit(singular)(*arguments))


def factorisations(a):
    """Every method that has a workspace, or iterates."""
    return (
        linalg.eigh(a)[1],
        linalg.svd(a)[1],
        linalg.svd(a, algorithm=linalg.SvdAlgorithm.QR)[1],
        abs(linalg.eig(a)[0]).sort(),
        abs(jnp.trace(linalg.schur(a)[0], axis1=-2, axis2=-1)),
        linalg.qr(a)[0],
        linalg.qr(a, pivoting=True)[0],
        linalg.hessenberg(a)[0],
        linalg.lu(a)[0],
    )


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_matrix_that_is_not_finite_spoils_only_itself(run, dtype):
    a = matrices(dtype, 4, 30, 30)
    a[0, 3, 1], a[1, 3, 1], a[2] = np.nan, np.inf, np.nan
    with jax.enable_x64(True):
        jitted = jax.jit(factorisations)
        results = run(export_for("cpu", jitted, (a,), "geev"), (a,), timeout=60)
        assert_close([result[3] for result in results], jitted(a[3]), 1e-3)
    for result in results:
        assert not any(np.isfinite(item).all() for item in result[:3])


@pytest.mark.parametrize("shape", [(0, 3, 3), (1, 1), (3, 2, 2, 2), (140, 140)])
def test_sizes(run, shape):
    """The largest is worked on in blocks."""
    a = matrices("complex128", *shape)
    with jax.enable_x64(True):
        jitted = jax.jit(factorisations)
        assert_close(run(export_for("cpu", jitted, (a,), "getrf"), (a,)), jitted(a), 1e-7)


def test_matrices_without_elements(run):
    a = matrices("float32", 2, 0, 0)
    jitted = jax.jit(lambda a: (linalg.eigh(a), linalg.eig(a), linalg.lu(a), linalg.schur(a)))
    assert_close(run(export_for("cpu", jitted, (a,), "geev"), (a,)), jitted(a))


def test_threads_share_a_batch(run):
    a = matrices("float32", 101, 12, 12)
    jitted = jax.jit(factorisations)
    program = export_for("cpu", jitted, (a,), "geev")
    alone = run(program, (a,), "--threads", 1)
    assert_close(alone, jitted(a), 1e-2)
    assert_close(run(program, (a,), "--threads", 5), alone, 1e-6)


@pytest.mark.parametrize("flags", ["--reference", "--device interp", "--device cuda"])
def test_other_devices_fall_back(tenon, run, tmp_path, flags):
    a = matrices("complex64", 2, 4, 4)
    jitted = jax.jit(lambda a: (jnp.linalg.inv(a), jnp.linalg.eigvalsh(a)))
    settings = {"LD_LIBRARY_PATH": str(BUILD / "gpusim"), "TENON_CACHE_FOLDER": str(tmp_path)}
    options = {"env": os.environ | settings}
    program = export_for("cuda", jitted, (a,), "getrf")
    assert_close(run(program, (a,), *flags.split(), **options), jitted(a))
    plan = tenon("plan", "program", *flags.split(), **options)
    assert "declines this cusolver_syevd_ffi, so it runs on cpu" in plan.stdout + plan.stderr
