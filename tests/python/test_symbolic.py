"""Programs that are exported once with symbolic shapes, and run at several sizes against JAX."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.extend import core
from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo
from test_formats import check, describe, exported

SIZES = [{"b": 1, "n": 2}, {"b": 4, "n": 3}, {"b": 7, "n": 6}]


def symbolic(*specs, constraints=()):
    """A spec is a shape such as "b, 3", of f32 unless it starts with "int"."""
    scope = export.SymbolicScope(constraints)
    return [
        jax.ShapeDtypeStruct(
            export.symbolic_shape(spec.removeprefix("int"), scope=scope),
            np.int32 if spec.startswith("int") else np.float32,
        )
        for spec in specs
    ]


def arrays_for(structs, sizes):
    random = np.random.default_rng(0)
    arrays = []
    for struct in structs:
        shape = [eval(str(dim), {}, sizes) for dim in struct.shape]
        values = random.normal(size=shape) if struct.dtype == "f" else random.integers(0, 4, shape)
        arrays.append(np.asarray(values, struct.dtype))
    return arrays


def moving(x, y):
    b, n = x.shape[0], y.shape[0]
    return (
        x.reshape(-1),
        x.reshape(2, b, 3).T,
        jnp.concatenate([x[:, :3], y, x[:, 3:]]),
        x[::-1, ::-2],
        y[::2],
        y[-1],
        lax.slice(y, (n // 2, 0), (n, 3), (2, 2)),
        jnp.pad(x, ((b, 1), (0, n))),
        lax.pad(y, 1.5, ((n % 2, 0, b), (0, -1, 0))),
        jnp.tile(y, (b, 1)),
        jnp.arange(jax.core.max_dim(b, n)) * b,
        jnp.eye(b, n),
        jnp.roll(y, 1, 0),
        lax.bitcast_convert_type(x, np.int8),
        jnp.array(x.shape) / n,
    )


def indexing(x, i, start):
    b = i.shape[0]
    return (
        x[i],
        x.at[i].add(1),
        x.at[i, 1].max(x[:b, 0]),
        jnp.take_along_axis(x[:b], i[:, None] % 3, 1),
        lax.dynamic_slice(x, (start, 1), (b, 2)),
        lax.dynamic_slice(x, (start + 99, -99), (b, 2)),
        lax.dynamic_update_slice(x, x[:b] * 2, (start, 0)),
        jax.vmap(lambda at: lax.dynamic_slice_in_dim(x, at, b))(i),
        jax.nn.one_hot(i, b + 1),
    )


def ordering(x):
    b, n = x.shape[0], x.shape[1] - 2
    return (
        jnp.cumsum(x, 0),
        lax.cummax(x, 1, reverse=True),
        x.mean(0),
        x.argmax(1),
        jnp.sort(x, 0),
        jnp.argsort(x, 1),
        lax.top_k(x, 2),
        lax.top_k(x, n),
        lax.approx_max_k(x, 2),
        lax.approx_min_k(x, b, 0),
    )


def windows(x, kernel):
    def convolve(x, kernel, stride=1):
        layout = ("NWC", "WIO", "NWC")
        return lax.conv_general_dilated(x, kernel, (stride,), "SAME", dimension_numbers=layout)

    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 2, 1), (1, 2, 1), "VALID")

    n = x.shape[1] - 4
    return (
        convolve(x, kernel, stride=2),
        jax.grad(lambda *both: jnp.sum(convolve(*both) ** 2), (0, 1))(x, kernel),
        pool(x),
        jax.grad(lambda x: jnp.sum(pool(x) ** 2))(x),
        lax.reduce_window(x, 0.0, lax.add, (1, n, 1), (1, 2, 1), "SAME"),
    )


def control(x, choice):
    def step(carry, row):
        return jnp.tanh(carry + row), carry * x.shape[0]

    def grow(state):
        return state[0] + 1, state[1] + jnp.arange(x.shape[1]) * x.shape[0]

    branches = [lambda: x[::-1], lambda: jnp.ones_like(x), lambda: jnp.cumsum(x, 1)]
    return (
        lax.scan(step, x[0], x),
        jax.grad(lambda x: lax.scan(step, x[0], x, reverse=True)[1].sum())(x),
        lax.while_loop(lambda state: state[0] < x.shape[1], grow, (0, x)),
        lax.fori_loop(0, x.shape[0], lambda i, y: y.at[i].mul(i), x),
        lax.cond(choice > 1, lambda: x.reshape(-1), lambda: x.T.reshape(-1)),
        lax.switch(choice, branches),
    )


def randomness(x, seed):
    return (
        jax.random.uniform(jax.random.key(seed), x.shape),
        jax.random.bits(jax.random.key(seed, impl="rbg"), x.shape),
    )


def attention(x, w):
    def loss(w):
        scores = jnp.einsum("bnd,de,bme->bnm", x, w, x)
        mask = jnp.tril(jnp.ones(scores.shape[1:], bool))
        return jax.nn.gelu(jax.nn.softmax(jnp.where(mask, scores, -9)) @ x, False).mean()

    return jax.value_and_grad(loss)(w)


def spectra(x):
    spectrum = jnp.fft.rfft(x)
    return spectrum.imag, jnp.fft.irfft(spectrum * spectrum)


def factorising(x):
    square = x @ x.mT + jnp.eye(x.shape[1])
    return jnp.linalg.cholesky(square), jnp.linalg.solve(square, x), jnp.linalg.eigvalsh(square)


CASES = {
    "moving": (moving, "b, 6", "n, 3"),
    "indexing": (indexing, "b + n, 3", "int b", "int"),
    "ordering": (ordering, "b, n + 2"),
    "windows": (windows, "b, n + 4, 2", "3, 2, 3"),
    "control": (control, "b, n", "int"),
    "randomness": (randomness, "2*b, 3", "int"),
    "attention": (attention, "b, n, 4", "4, 4"),
    "spectra": (spectra, "b, 8"),
    "factorising": (factorising, "b, n, 3"),
}


@pytest.mark.parametrize("name", CASES)
def test_one_export_runs_at_every_size(tenon, tmp_path, name):
    function, *specs = CASES[name]
    jitted = jax.jit(function)
    structs = symbolic(*specs)
    saved = export.export(jitted)(*structs)
    programs = [saved.serialize(), saved.mlir_module().encode(), saved.mlir_module_serialized]
    for sizes in SIZES:
        arguments = arrays_for(structs, sizes)
        wanted = jitted(*arguments)
        for program in programs:
            check(tenon, tmp_path, program, arguments, wanted)


def test_the_same_plan_as_with_fixed_shapes(tenon, tmp_path):
    jitted = jax.jit(lambda x, w: lax.scan(lambda h, row: (jnp.tanh(h @ w + row),) * 2, x[0], x))
    structs = symbolic("n, b, 16", "16, 16")
    (tmp_path / "open").write_bytes(exported(jitted, structs))
    fixed = exported(jitted, arrays_for(structs, {"n": 50, "b": 8}))
    wanted = describe(tenon, tmp_path, fixed, "plan")
    got = json.loads(tenon("plan", "open", "--dims", "n=50,b=8", "--json").stdout)
    assert (got["kernels"], got["temp_bytes"]) == (wanted["kernels"], wanted["temp_bytes"])


def test_several_platforms_and_donation(tenon, tmp_path):
    @jax.jit
    def scale(x):
        return lax.platform_dependent(x, cpu=lambda x: x * x.shape[0], default=jnp.sin)

    jitted = jax.jit(lambda _, x: lax.fori_loop(0, 2, lambda _, x: scale(x), x), donate_argnums=1)
    structs = symbolic("n", "b, 2")
    program = exported(jitted, structs, platforms=["tpu", "cpu"])
    for sizes in SIZES:
        arguments = arrays_for(structs, sizes)
        check(tenon, tmp_path, program, arguments, arguments[1] * sizes["b"] ** 2)
    assert describe(tenon, tmp_path, program)["parameters"][1]["alias"] == 0
    assert (
        json.loads(tenon("plan", "program", "--dims", "b=9,n=1", "--json").stdout)["copies"] == []
    )


def test_parameters_keep_their_paths(tenon, tmp_path):
    x, w = symbolic("b, 2", "2")
    saved = export.export(jax.jit(lambda state, x: x @ state["w"]))({"w": w}, x)
    np.savez(tmp_path / "in.npz", x=np.ones((3, 2), "f"), w=np.float32([2, 5]))
    for program in (saved.serialize(), saved.mlir_module().encode()):
        ports = describe(tenon, tmp_path, program)["parameters"]
        assert [port["name"] for port in ports] == ["state['w']", "x"]
        assert "[7, 7, 7]" in tenon("run", "program", "in.npz").stdout


def test_a_custom_call_gives_its_result_shapes(tenon, tmp_path):
    def function(x):
        result = jax.ShapeDtypeStruct((2 * x.shape[0], 5), x.dtype)
        return jax.ffi.ffi_call("mine", result)(x)

    allowed = [export.DisabledSafetyCheck.custom_call("mine")]
    program = exported(jax.jit(function), symbolic("b"), disabled_checks=allowed)
    (tmp_path / "program").write_bytes(program)
    assert "f32[6,5]" in tenon("info", "program", "--dims", "b=3").stdout


def test_approximate_top_k_with_fixed_shapes(tenon, tmp_path):
    jitted = jax.jit(
        lambda x: (lax.approx_max_k(x, 3, aggregate_to_topk=False), lax.approx_min_k(x, 2, 0))
    )
    x = np.random.default_rng(0).normal(size=(3, 3000)).astype("f")
    (values, indices), smallest = jitted(x)
    assert 3 < values.shape[1] < 3000
    best = np.argsort(-x)[:, : values.shape[1]].astype(np.int32)
    wanted = np.take_along_axis(x, best, 1), best, smallest
    check(tenon, tmp_path, exported(jitted, (x,)), (x,), wanted, tolerance=0)


@pytest.mark.parametrize("shapes", [[(5,), (2,)], [(4,), (3,)], [(2,), (1,)], [(0,), (0,)]])
def test_a_broken_assertion_has_the_message_of_jax(tenon, tmp_path, shapes):
    structs = symbolic("2*b", "b", constraints=["b >= 2"])
    saved = export.export(jax.jit(lambda x, y: x[::2] + y))(*structs)
    arguments = [np.zeros(shape, "f") for shape in shapes]
    with pytest.raises(ValueError) as raised:
        saved.call(*arguments)
    (tmp_path / "program").write_bytes(saved.serialize())
    np.savez(tmp_path / "in.npz", *arguments)
    assert str(raised.value) in tenon("run", "program", "in.npz", status=2).stderr


@pytest.fixture
def joined(tmp_path):
    structs = symbolic(
        "2*b + 1, 3", "b + n, 3", "max(b, n) + floordiv(n^2 - 20, 3) + mod(b*n, 4) + 9"
    )
    saved = export.export(jax.jit(lambda x, y, z: (jnp.concatenate([x, y]), z)))(*structs)
    (tmp_path / "program").write_bytes(saved.serialize())
    (tmp_path / "text").write_text(saved.mlir_module())


def shapes_of(done, side="results"):
    return [port["shape"] for port in json.loads(done.stdout)[side]]


def test_info_shows_symbolic_shapes(tenon, joined):
    assert "f32[2*b + 1,3]" in tenon("info", "program").stdout
    assert "f32[?,3]" in tenon("info", "text").stdout
    assert shapes_of(tenon("info", "program", "--json"))[0] == ["n + 3*b + 1", 3]
    assert shapes_of(tenon("info", "text", "--json")) == [[None, 3], [None]]


def test_sizes_come_from_dims_and_from_files(tenon, tmp_path, joined):
    wanted = [[19, 3], [13]]
    assert shapes_of(tenon("info", "program", "--dims", "b=5,n=3", "--json")) == wanted
    assert shapes_of(tenon("run", "text", "--random", 0, "--dims", "11,8,13", "--json")) == wanted
    np.save(tmp_path / "x.npy", np.zeros((11, 3), "f"))
    np.save(tmp_path / "y.npy", np.zeros((8, 3), "f"))
    for words in (["x.npy", "y.npy"], ["x.npy", "--dims", "n=3"]):
        assert shapes_of(tenon("run", "program", *words, "--random", 0, "--json")) == wanted
    tenon("bench", "program", "x.npy", "y.npy", "--random", 0, "--runs", 1)
    tenon("compile", "program", "--dims", "b=5,n=3")


def test_missing_and_wrong_sizes_are_explained(tenon, tmp_path, joined):
    np.save(tmp_path / "x.npy", np.zeros((11, 3), "f"))
    np.save(tmp_path / "wide.npy", np.zeros((11, 4), "f"))
    (tmp_path / "fixed").write_bytes(exported(jax.jit(jnp.sin), (np.float32(0),)))
    for words, message in [
        ("plan program", "(x) is f32[2*b + 1,3]; give its sizes, as in --dims b=32"),
        ("run program x.npy --random 0", "as in --dims n=32"),
        ("plan text", "list a size for each ?"),
        ("plan text --dims b=2", "this file has no names"),
        ("plan text --dims 2,3", "one for each of 3 open dimensions, found 2"),
        ("plan program --dims c=2", "no parameter's shape has that name"),
        ("plan program --dims b=2,b=3", "gives 'b' twice"),
        ("plan program --dims b=-1", "expected --dims to be like"),
        ("plan program --dims b=1,", "expected --dims to be like"),
        ("plan program --dims b=1,n=4000000000", "cannot be worked out"),
        ("plan program --dims b=0,n=1", "Expected value >= 1 for dimension variable 'b'"),
        ("run text --random 0 --dims 9000000000000000000", "which is too large"),
        ("plan fixed --dims b=2", "the shapes of fixed are fixed"),
        ("run program x.npy --random 0 --dims b=4,n=1", "has 11 where --dims has 9"),
        ("run program wide.npy --random 0", "is f32[2*b + 1,3], but wide.npy is f32[11,4]"),
    ]:
        assert message in tenon(*words.split(), status=2).stderr


class InOrder(core.Effect):
    """An ordered effect that can be exported, since all of its instances are equal."""

    def __eq__(self, other):
        return isinstance(other, InOrder)

    def __hash__(self):
        return 0


def ordered_doubling():
    from jax._src import effects

    effects.lowerable_effects.add_type(InOrder)
    effects.ordered_effects.add_type(InOrder)

    def lower(context, x):
        token = stablehlo.after_all([context.tokens_in.get(InOrder())])
        context.set_tokens_out(mlir.TokenSet({InOrder(): token}))
        return [stablehlo.add(x, x)]

    primitive = core.Primitive("ordered_doubling")
    primitive.def_effectful_abstract_eval(lambda x: (x, {InOrder()}))
    mlir.register_lowering(primitive, lower)
    return primitive.bind


@pytest.mark.parametrize("spec", ["4", "b"])
def test_the_tokens_of_ordered_effects_are_hidden(tenon, tmp_path, spec):
    double = ordered_doubling()
    jitted = jax.jit(lambda x, y: (x.sum(), double(y)), donate_argnums=1)
    structs = symbolic("3", spec)
    program = exported(jitted, structs, platforms=["cpu", "cuda"])
    x, y = arrays_for(structs, {"b": 4})
    check(tenon, tmp_path, program, (x, y), (x.sum(), 2 * y))
    ports = describe(tenon, tmp_path, program)
    for side in ("parameters", "results"):
        assert [port["alias"] for port in ports[side]] == [None, 1]
