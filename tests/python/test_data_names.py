"""How the command binds named arrays to a program's parameters."""

import collections
import json
from pathlib import Path

import jax
import numpy as np
import pytest
from data_files import X, Y, entry, raw_safetensors, write_identity
from safetensors.numpy import save_file

pytestmark = pytest.mark.usefixtures("subtraction")


Model = collections.namedtuple("Model", "layers bias")


def numbered_tree():
    """Twelve layers, so that sorting their names would put them out of order."""
    numbers = (np.array(i, np.int32) for i in range(100))
    layers = [{"b": next(numbers), "w": next(numbers)} for _ in range(12)]
    return {"h": Model(layers, next(numbers)), "w": next(numbers)}


def spell(separator, start=""):
    return lambda path: start + jax.tree_util.keystr(path, simple=True, separator=separator)


SPELLINGS = {
    "dots": spell("."),
    "slashes": spell("/"),
    "with the argument": spell("/", "params/"),
    "keystr": jax.tree_util.keystr,
    "keystr with the argument": lambda path: "params" + jax.tree_util.keystr(path),
    "a prefix": spell(".", "transformer."),
    "a prefix and the argument": spell("/", "state/params/"),
    "an end": lambda path: spell(".")(path[-3:] if len(path) > 3 else path),
}


@pytest.mark.parametrize("file", ["in.npz", "in.safetensors"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_arrays_find_their_parameters_by_path(tenon, spelling, file):
    tree = numbered_tree()
    program = jax.jit(lambda params, x: (params, x)).lower(tree, np.int32(0))
    Path("p.hlo").write_text(program.as_text("hlo", debug_info=True))
    named = {SPELLINGS[spelling](path): a for path, a in jax.tree.leaves_with_path(tree)[::-1]}
    np.savez("in.npz", **named)
    save_file(named, "in.safetensors")
    np.save("x.npy", np.int32(26))
    done = tenon("run", "p.hlo", "x.npy", file, "--json")
    assert [result["values"] for result in json.loads(done.stdout)["results"]] == [*range(27)]
    assert done.stderr.count("\n") == done.stderr.count("ignoring") == ("prefix" in spelling)


def test_paths_and_a_key_in_an_exported_program(values):
    def draw(params, key):
        return params["h"][1] - params["h"][0], jax.random.bits(key)

    params, key = {"h": [np.int32(3), np.int32(10)]}, jax.random.key(7)
    Path("p.hlo").write_bytes(jax.export.export(jax.jit(draw))(params, key).serialize())
    arrays = {"h.1": np.int32(10), "key": jax.random.key_data(key), "h.0": np.int32(3)}
    save_file({name: np.asarray(array) for name, array in arrays.items()}, "in.safetensors")
    assert values("in.safetensors") == [7, int(jax.random.bits(key))]


def test_stablehlo_without_debug_info_has_no_paths(refusal):
    Path("p.hlo").write_text(jax.jit(lambda x, y: x - y).lower(X, Y).as_text())
    np.savez("in.npz", x=X, y=Y)
    assert "write it with as_text(debug_info=True) or jax.export" in refusal("in.npz")


def bind(tenon, parameters, arrays, *words, status=0):
    """Each array holds its index. Returns the indices that the parameters got, and the messages."""
    write_identity(["s64[]"] * len(parameters), parameters)
    np.savez("in.npz", **{name: i for i, name in enumerate(arrays)})
    done = tenon("run", "p.hlo", "in.npz", "--json", *words, status=status)
    results = json.loads(done.stdout)["results"] if status == 0 else []
    return [result["values"] for result in results], done.stderr


@pytest.mark.parametrize(
    ("parameters", "arrays", "expected"),
    [
        (["args[0]", "args[1]"], ["1", "args/0"], [1, 0]),
        (["m.layers[0].w", "m.layers[1].w"], [".layers[1].w", ".layers[0].w"], [1, 0]),
        (["p['a.b']", "p['a']['b']"], ["p['a']['b']", "p['a.b']"], [1, 0]),
        (["p['h.0.w']", "p['é ü']"], ["é ü", "h/0/w"], [1, 0]),
        (["p['w']", "p['ln_w']"], ["ln_w", "w"], [1, 0]),
        (["p['h']['w']", "opt['mu']['h']['w']"], ["mu.h.w", "h.w"], [1, 0]),
        (["p['h']['w']"], ["opt/mu/h/w", "p/h/w", "w"], [1]),
        (["p['a']['w']", "p['b']['w']"], ["w", "b.w", "a.w"], [2, 1]),
    ],
)
def test_the_closest_name_wins(tenon, parameters, arrays, expected):
    assert bind(tenon, parameters, arrays)[0] == expected


@pytest.mark.parametrize(
    ("parameters", "arrays", "message"),
    [
        (
            ["p['w']", "ema['w']"],
            ["w"],
            "w in in.npz could be parameter 0 (p['w']) or parameter 1 (ema['w']); give it more",
        ),
        (["p['a']['w']", "p['b']['w']"], ["a.w", "w"], "w in in.npz could be parameter 1"),
        (["p['w']"], ["model/w", "opt/mu/w"], "given twice: by model/w in in.npz and by opt/mu/w"),
        (["p['a']['w']"], ["a.w", "a/w"], "given twice: by a.w in in.npz and by a/w in in.npz"),
        (["p['ln_w']"], ["w"], "no parameter takes w in in.npz; use the paths that `tenon info`"),
        (["p['h'][11]"], ["1"], "there is no array for parameter 0 (p['h'][11]), which is s64[]"),
        (["a", "b", "c"], ["a"], "(b), which is s64[], nor for 1 more; --random SEED makes up"),
        (["Arg_0", "Arg_1"], ["a", "b"], "write it with as_text(debug_info=True) or jax.export"),
        (["Arg_0", "Arg_1"], ["a", "b"], "numpy.savez(file, *jax.tree.leaves(arguments))"),
    ],
)
def test_names_that_leave_it_open(tenon, parameters, arrays, message):
    assert message in bind(tenon, parameters, arrays, status=2)[1]


def test_names_in_hlo_without_debug_info(values, refusal):
    tree = {"h": {"0": {"ln_1": np.int32(1)}, "1": {"ln_1": np.int32(2)}}}
    Path("p.hlo").write_text(jax.jit(lambda params: params).lower(tree).as_text("hlo"))
    np.savez("in.npz", **{"h.1.ln_1": np.int32(2), "h.0.ln_1": np.int32(1)})
    assert values("in.npz") == [1, 2]
    Path("p.hlo").write_text(jax.jit(lambda params: params).lower([1, 2]).as_text("hlo"))
    np.savez("in.npz", **{"0": np.int32(1), "1": np.int32(2)})
    assert "debug_info=True" in refusal("in.npz")


def test_extra_arrays_are_named_and_never_read(tenon):
    np.savez("in.npz", x=X, note="text", config={"a": 1}, records=np.zeros(2, "i4,f4"), step=3)
    header = {"y": entry(0, 24), "z": entry(24, 25, [8], "F1_OF_TOMORROW")}
    Path("in.safetensors").write_bytes(raw_safetensors(header, Y.tobytes() + b"\0"))
    done = tenon("run", "p.hlo", "in.npz", "in.safetensors", "-o", "out.npy")
    assert np.array_equal(np.load("out.npy"), X - Y)
    warning = "no parameter takes note, config, records in in.npz or 2 more"
    assert done.stderr == f"tenon: warning: {warning}\n"


def test_random_fills_gaps_but_hides_no_wrong_names(tenon):
    got, messages = bind(tenon, ["a", "b"], ["c", "b"], "--random", 1)
    assert got[1] == 1 and "no parameter takes c in in.npz" in messages
    assert "no array for" in bind(tenon, ["a", "b"], ["c", "d"], "--random", 1, status=2)[1]


def test_a_file_can_be_given_to_one_argument(values, refusal):
    names = ["p['w']", "ema['w']", "x", "pair[0]", "pair[1]", "y"]
    write_identity(["s64[]"] * 6, names)
    save_file({"w": np.array(0)}, "a.safetensors")
    np.savez("b.npz", w=1)
    np.save("lr=2.npy", 2)
    np.savez("pair.npz", 3, 4)
    np.save("y.npy", 5)
    words = ["y=y.npy", "lr=2.npy", "pair=pair.npz", "ema=b.npz", "p=a.safetensors"]
    assert values(*words) == [0, 1, 2, 3, 4, 5]
    assert "y.npy is given to 'z', but no parameter's path starts with that" in refusal("z=y.npy")
    assert "every parameter in 'x' has an array, so arr_1 in" in refusal("x=pair.npz")
