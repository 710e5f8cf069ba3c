"""Every workload's kernels through the vendors' own compilers, which need no device."""

import json
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
import workloads
from jax import lax

TARGETS = {"gfx90a": "hsaco", "sm_80": "cubin", "sm_90": "cubin"}
MAY_NOT_SPILL = ("gemm", "reduce", "group")


def write_program(folder, function, *arguments, donated=()):
    lowered = jax.jit(function, donate_argnums=donated, keep_unused=True).lower(*arguments)
    (folder / "p.hlo").write_text(lowered.as_text("hlo"))


def compile_for(tenon, folder, target):
    flags = ["--target", target, "--dump", target, "--json", "--no-fallback", "--no-cache"]
    done = tenon("compile", "p.hlo", *flags)
    assert done.stderr == ""
    binaries = [file.read_bytes() for file in (folder / target).glob(f"*.{TARGETS[target]}")]
    assert binaries and all(binary.startswith(b"\x7fELF") for binary in binaries)
    report = json.loads(done.stdout)
    for function in report["functions"]:
        assert function["registers"] > 0 and function["shared_bytes"] <= 48 << 10
        assert function["spill_bytes"] == 0 or not function["name"].startswith(MAY_NOT_SPILL)
    return report


@pytest.mark.parametrize("build", workloads.WORKLOADS)
def test_workloads(tenon, tmp_path, build):
    workload = build(np.random.default_rng(0))
    write_program(tmp_path, workload.function, *workload.arguments, donated=workload.donated)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda target: compile_for(tenon, tmp_path, target), TARGETS))


def test_every_type_s_operations(tenon, tmp_path):
    def integers(x):
        y = lax.clz(x) + lax.population_count(x) + x // (x + 1) + x % 7 + (x >> x)
        return x.at[x[:, 0]].max(y).cumsum(1), y.astype("bfloat16"), y.sort()

    def floats(x):
        names = "sqrt rsqrt cbrt exp expm1 log log1p logistic erf sin cos tan tanh round floor sign"
        y = sum(getattr(lax, name)(x) for name in names.split()) + lax.atan2(x, x) + x**x % x
        return (
            x.at[y[:, 0].astype("int32")].add(y).argmax(1),
            y.astype("float16"),
            y.astype("uint64"),
        )

    with jax.enable_x64(True):
        whole = [np.ones((64, 96), t) for t in ("int8", "uint16", "int32", "int64", "uint64")]
        real = [jax.numpy.ones((64, 96), t) for t in ("float16", "bfloat16", "float32", "float64")]
        write_program(tmp_path, lambda a, b: ([*map(integers, a)], [*map(floats, b)]), whole, real)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda target: compile_for(tenon, tmp_path, target), ["gfx90a", "sm_80"]))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64"])
def test_the_real_libraries_take_the_descriptors(tenon, tmp_path, dtype):
    """With no warning, they have taken them; and cuDNN has found the same output sizes."""

    def both(x, w, a):
        def convolve(x, w):
            layout = ("NHWC", "HWIO", "NHWC")
            return lax.conv_general_dilated(x, w, (2, 2), "SAME", None, None, layout, 2)

        y, pull_back = jax.vjp(convolve, x, w)
        return pull_back(y), a.swapaxes(1, 2) @ a[:, :, 1:]

    with jax.enable_x64(dtype == "float64"):
        shapes = [(8, 16, 16, 8), (3, 3, 4, 16), (3, 50, 41)]
        write_program(tmp_path, both, *(jax.numpy.ones(shape, dtype) for shape in shapes))
    done = tenon(
        "compile", "p.hlo", "--target", "sm_90", "--json", "--no-cache", "--autotune-level", 0
    )
    chosen = [tuning["candidates"][0]["name"] for tuning in json.loads(done.stdout)["tunings"]]
    assert done.stderr == "" and sorted(chosen) == ["cuBLASLt", "cuDNN", "cuDNN", "cuDNN"]


@pytest.mark.parametrize(
    "target, status, words",
    [
        ("sm_12", 2, "does not know sm_12; it knows"),
        ("sm_90 --evil", 2, "does not know sm_90 --evil"),
        ("gfx9999", 2, "the targets are gfx900"),
        ("gfx90a:oops", 2, "the targets are gfx900"),
        ("tpu", 2, "no plugin knows such a target"),
    ],
)
def test_an_unknown_target_never_reaches_a_compiler(tenon, tmp_path, target, status, words):
    write_program(tmp_path, lambda x: x + 1, 1.0)
    assert words in tenon("compile", "p.hlo", "--target", target, status=status).stderr
