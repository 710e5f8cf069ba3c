"""The same JAX programs as StableHLO text and bytecode, jax.export files and optimised HLO."""

import functools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
import scoreboard
from jax import lax
from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo
from test_against_xla import CASES, normal, whole


def module_of(jitted, arguments):
    return jitted.lower(*arguments).compiler_ir("stablehlo")


def pretty(jitted, arguments):
    return jitted.lower(*arguments).as_text(debug_info=True).encode()


def generic(jitted, arguments):
    operation = module_of(jitted, arguments).operation
    return operation.get_asm(print_generic_op_form=True, enable_debug_info=True).encode()


def bytecode(version):
    def save(jitted, arguments):
        text = jax.export.export(jitted)(*arguments).mlir_module()
        with mlir.make_ir_context():
            return stablehlo.serialize_portable_artifact(mlir.ir.Module.parse(text), version, True)

    return save


def exported(jitted, arguments, **options):
    return bytes(jax.export.export(jitted, **options)(*arguments).serialize())


def hlo(jitted, arguments):
    return jitted.lower(*arguments).as_text("hlo").encode()


def optimised(jitted, arguments):
    options = jax._src.lib.hlo.HloPrintOptions()
    options.print_large_constants = True
    (module,) = jitted.lower(*arguments).compile().runtime_executable().hlo_modules()
    return module.to_string(options).encode()


FORMATS = {
    "pretty": pretty,
    "generic": generic,
    "bytecode": bytecode(stablehlo.get_current_version()),
    "export": exported,
}


def check(tenon, folder, program, arguments, wanted, tolerance=2e-5):
    (folder / "program").write_bytes(program)
    np.savez(folder / "in.npz", *jax.tree.leaves(arguments))
    tenon("run", "program", "in.npz", "-o", "out.npz", "--no-fallback")
    scoreboard.check_results(folder / "out.npz", jax.tree.leaves(wanted), tolerance)


def describe(tenon, folder, program, command="info"):
    (folder / "program").write_bytes(program)
    return json.loads(tenon(command, "program", "--json").stdout)


def refusal(tenon, folder, program):
    (folder / "program").write_bytes(program)
    return tenon("info", "program", status=2).stderr


@pytest.mark.parametrize(
    "name",
    [
        "special functions",
        "s8",
        "bf16",
        "transposed 3-d",
        "overlapping max pool",
        "indices out of range",
        "batched windows",
        "sorting",
        "empty",
        "gradient through a scan",
        "sharding",
    ],
)
def test_every_format_agrees_with_xla(tenon, tmp_path, name):
    function, *arguments = CASES[name]
    jitted = jax.jit(function, keep_unused=True)
    wanted = jitted(*arguments)
    for save in FORMATS.values():
        check(tenon, tmp_path, save(jitted, arguments), arguments, wanted)


@pytest.mark.parametrize("name", CASES)
def test_optimised_hlo_agrees_with_xla(tenon, tmp_path, name):
    function, *arguments = CASES[name]
    is_wide = any(a.dtype.itemsize == 8 for a in arguments)
    with jax.enable_x64(is_wide):
        jitted = jax.jit(function, keep_unused=True)
        program, wanted = optimised(jitted, arguments), jitted(*arguments)
    check(tenon, tmp_path, program, arguments, wanted, 1e-12 if is_wide else 2e-5)


def test_optimised_hlo_as_printed_and_as_dumped(tenon, tmp_path):
    jitted = jax.jit(lambda x: (jnp.tanh(x.T @ x).reshape(3, 12).T, lax.top_k(x, 2)))
    arguments = (normal(5, 6),)
    compiled = jitted.lower(*arguments).compile({"xla_dump_to": str(tmp_path / "dump")})
    (dump,) = (tmp_path / "dump").glob("*after_optimizations.txt")
    for program in (compiled.as_text().encode(), dump.read_bytes()):
        assert b" bitcast(" in program and b'"TopK"' in program
        check(tenon, tmp_path, program, arguments, compiled(*arguments))

    table = normal(50)
    elided = jax.jit(lambda x: x + table).lower(table).compile().as_text().encode()
    assert "print with print_large_constants" in refusal(tenon, tmp_path, elided)


def test_collectives_and_rng_in_optimised_hlo(tenon, tmp_path):
    def collectives(x):
        first, second = (lax.rng_uniform(0.0, 1.0, (4000,)) for _ in range(2))
        return (
            lax.pmax((x, 2 * x), "only"),
            lax.all_gather(x, "only"),
            lax.psum_scatter(x, "only", tiled=True) + lax.axis_index("only"),
            lax.ppermute(x, "only", [(0, 0)]) + lax.ppermute(x, "only", []),
            jnp.stack([abs(first.mean() - 0.5) < 0.05, jnp.isin(first, second).mean() < 0.1]),
        )

    mesh = jax.sharding.Mesh(jax.devices()[:1], ("only",))
    spec = jax.P("only")
    jitted = jax.jit(jax.shard_map(collectives, mesh=mesh, in_specs=spec, out_specs=spec))
    arguments = (normal(4, 3),)
    program = optimised(jitted, arguments)
    assert b" all-reduce(" in program and b" rng-get-and-update-state(" in program
    check(tenon, tmp_path, program, arguments, jitted(*arguments))


@pytest.mark.parametrize("version", ["1.0.0", "1.5.0", "1.9.0", "1.13.0"])
def test_older_bytecode(tenon, tmp_path, version):
    def function(x, i):
        return jnp.exp(x @ x.T)[i].at[i].add(1), lax.top_k(x, 2), lax.erf(x)

    arguments = (normal(5, 3), whole(0, 4, 4))
    jitted = jax.jit(function)
    check(tenon, tmp_path, bytecode(version)(jitted, arguments), arguments, jitted(*arguments))


def test_constants(tenon, tmp_path):
    tables = [whole(0, 2, size).astype(bool) for size in (1, 3, 8, 9, 500)]
    tables += [np.ones(20, bool), normal(30, 7), whole(-99, 99, 300, dtype=np.int8)]
    jitted = jax.jit(lambda: [jnp.asarray(table) for table in tables])
    for save in (*FORMATS.values(), optimised):
        check(tenon, tmp_path, save(jitted, ()), (), tables, tolerance=0)


def test_the_same_work_as_hlo(tenon, tmp_path):
    """Cumulative sums, top-k and erf must reach the IR whole, and not as what they expand to."""
    jitted = jax.jit(lambda x: (jnp.cumsum(x, 1), lax.top_k(x, 3), lax.erf(x)))
    for name, save in {"hlo": hlo, **FORMATS}.items():
        (tmp_path / "program").write_bytes(save(jitted, (normal(4, 300),)))
        tenon("plan", "program", "--dump", name)
        (simplified,) = (tmp_path / name).glob("*simplify*")
        text = simplified.read_text()
        assert all(f" {op}(" in text for op in ("reduce-prefix", "topk", "erf")), name
        assert " sort(" not in text and " multiply(" not in text, name
        assert name == "hlo" or "test_formats.py" in text, name


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_special_functions_of_text(tenon, tmp_path, dtype, tolerance):
    edges = [0, -0.0, 1, -1, 2, -3, np.inf, np.nan, 1e-20, 1e20]
    x = np.concatenate([np.linspace(-7.03, 9, 400), edges]).astype(dtype)
    near_one = 1 - 0.5 ** np.arange(1, np.finfo(dtype).nmant // 2)
    p = np.concatenate([np.linspace(-0.99, 0.99, 99), near_one, edges]).astype(dtype)
    with jax.enable_x64(True):
        jitted = jax.jit(
            lambda x, p: (
                lax.erfc(x),
                lax.lgamma(x),
                lax.digamma(x[x.size // 100 : -len(edges)]),
                lax.erf_inv(p),
                lax.nextafter(x, x[::-1]),
            )
        )
        (tmp_path / "program").write_bytes(pretty(jitted, (x, p)))
    np.savez(tmp_path / "in.npz", x, p)
    tenon("run", "program", "in.npz", "-o", "out.npz")
    got = list(np.load(tmp_path / "out.npz").values())
    wide = x.astype(float)
    np.testing.assert_allclose(got[0], scipy.special.erfc(wide), tolerance, 1e-37)
    np.testing.assert_allclose(got[1], scipy.special.gammaln(wide), tolerance, tolerance)
    digamma = scipy.special.digamma(wide[x.size // 100 : -len(edges)])
    np.testing.assert_allclose(got[2], digamma, tolerance, tolerance)
    np.testing.assert_allclose(got[3], scipy.special.erfinv(p.astype(float)), tolerance)
    np.testing.assert_array_equal(got[4], np.nextafter(x, x[::-1]))


def test_names_and_donation_are_those_of_hlo(tenon, tmp_path):
    jitted = jax.jit(lambda x, state: {"next": state["w"] + x}, donate_argnums=1)
    arguments = (normal(4), {"w": normal(4)})
    wanted = describe(tenon, tmp_path, hlo(jitted, arguments))
    assert wanted["parameters"][0] != wanted["parameters"][1] | {"name": "x"}
    for save in FORMATS.values():
        got = describe(tenon, tmp_path, save(jitted, arguments))
        assert [port["name"] for port in got["parameters"]] == ["x", "state['w']"]
        assert [port["name"] for port in got["results"]] == ["result['next']"]
        for side in ("parameters", "results"):
            for ours, theirs in zip(got[side], wanted[side], strict=True):
                assert ours | {"name": ""} == theirs | {"name": ""}


def test_shard_map_on_one_device(tenon, tmp_path):
    mesh = jax.sharding.Mesh(jax.devices()[:1], ("only",))
    spec = jax.P("only")
    jitted = jax.jit(jax.shard_map(jnp.sin, mesh=mesh, in_specs=spec, out_specs=spec))
    arguments = (normal(6),)
    for save in FORMATS.values():
        check(tenon, tmp_path, save(jitted, arguments), arguments, np.sin(arguments[0]))


def test_export_keeps_unused_arguments(tenon, tmp_path):
    jitted = jax.jit(lambda unused, x, also_unused, y: x + y, donate_argnums=3)
    arguments = (whole(0, 9, 2, 3), normal(5), normal(7), normal(5))
    program = exported(jitted, arguments, platforms=["cuda", "cpu"])
    check(tenon, tmp_path, program, arguments, arguments[1] + arguments[3])
    kept = jax.jit(jitted.__wrapped__, donate_argnums=3, keep_unused=True)
    wanted = describe(tenon, tmp_path, hlo(kept, arguments))
    got = describe(tenon, tmp_path, program)
    for side in ("parameters", "results"):
        for ours, theirs in zip(got[side], wanted[side], strict=True):
            assert ours | {"name": ""} == theirs | {"name": ""}


@pytest.mark.parametrize(
    "platforms, factor",
    [(["tpu", "cuda", "cpu"], 2), (["tpu", "rocm"], 4), (["cuda"], 3), (["rocm", "cuda"], 3)],
)
def test_export_for_other_platforms(tenon, tmp_path, platforms, factor):
    def unsupported(x):
        return jax.ffi.ffi_call("no_such_kernel", x)(x)

    @jax.jit
    def scale(x):
        return lax.platform_dependent(
            x, cpu=lambda x: 2 * x, cuda=lambda x: 3 * x, rocm=lambda x: 4 * x, tpu=unsupported
        )

    jitted = jax.jit(lambda x: lax.fori_loop(0, 2, lambda _, x: scale(x), x))
    x = normal(3)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("no_such_kernel")]
    program = exported(jitted, (x,), platforms=platforms, disabled_checks=allowed)
    check(tenon, tmp_path, program, (x,), factor**2 * x)


def test_asynchronous_operations(tenon, tmp_path):
    text = """func.func @main(%x: tensor<4xf32>) -> tensor<2xf32> {
      %f = "stablehlo.async_start"(%x) ({
      ^bb0(%a: tensor<4xf32>):
        %s = stablehlo.slice %a [1:3] : (tensor<4xf32>) -> tensor<2xf32>
        stablehlo.return %s : tensor<2xf32>
      }) : (tensor<4xf32>) -> !stablehlo.future<tensor<2xf32>>
      %y = "stablehlo.async_done"(%f) : (!stablehlo.future<tensor<2xf32>>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    capturing = text.replace("^bb0(%a: tensor<4xf32>):", "").replace("%a", "%x")
    binary = stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version())
    x = normal(4)
    for program in text.encode(), capturing.encode(), binary:
        check(tenon, tmp_path, program, (x,), x[1:3])


def test_refusals_name_the_cause(tenon, tmp_path):
    unknown = jax.jit(lambda x: jax.ffi.ffi_call("my_kernel", x)(x))
    allowed = [jax.export.DisabledSafetyCheck.custom_call("my_kernel")]
    for save in pretty, generic, functools.partial(exported, disabled_checks=allowed):
        (tmp_path / "program").write_bytes(save(unknown, (normal(3, 3),)))
        message = tenon("plan", "program", status=2).stderr
        assert "'my_kernel'" in message
        assert "test_formats.py:" in message

    module = module_of(jax.jit(lambda x: x + np.arange(50, dtype="f")), (normal(50),))
    elided = module.operation.get_asm(large_elements_limit=8).encode()
    assert "print with no large_elements_limit" in refusal(tenon, tmp_path, elided)
    assert "no portable artifact" in refusal(tenon, tmp_path, mlir.module_to_bytecode(module))

    program = bytecode("1.10.0")(jax.jit(jnp.sin), (normal(3),))
    newer = program.replace(b"StableHLO_v1.10.0", b"StableHLO_v1.99.0")
    assert "StableHLO 1.99.0 is not supported; Tenon reads 1.0 to 1." in refusal(
        tenon, tmp_path, newer
    )


@pytest.mark.parametrize("form", ["bytecode", "export"])
def test_damaged_files(tenon, tmp_path, form):
    function, *arguments = CASES["batched while"]
    program = FORMATS[form](jax.jit(function), arguments)
    for size in range(8, len(program) - 200, len(program) // 25):
        assert "program: byte " in refusal(tenon, tmp_path, program[:size])
