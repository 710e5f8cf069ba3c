"""The command's inputs and results: formats, types, names, and files that are damaged."""

import collections
import io
import json
import os
import pickle
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest
import safetensors
from conftest import BUILD
from safetensors.numpy import load_file, save, save_file

SUBTRACT = """HloModule m, input_output_alias={ {}: (0, {}, may-alias) }
ENTRY e {
  x.1 = f32[2,3] parameter(0)
  y.1 = f32[2,3] parameter(1)
  ROOT r = f32[2,3] subtract(x.1, y.1)
}"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = np.ones((2, 3), np.float32)

TYPES = {
    "pred": np.bool_,
    **{f"s{bits}": np.dtype(f"int{bits}").type for bits in (2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}").type for bits in (2, 4, 8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}").type for bits in (16, 32, 64)},
    "bf16": ml_dtypes.bfloat16,
    "c64": np.complex64,
    "c128": np.complex128,
    **{
        f"f{bits}{layout}": getattr(ml_dtypes, f"float{bits}_{layout}")
        for bits, layouts in {
            8: "e3m4 e4m3 e4m3fn e4m3fnuz e4m3b11fnuz e5m2 e5m2fnuz e8m0fnu",
            6: "e2m3fn e3m2fn",
            4: "e2m1fn",
        }.items()
        for layout in layouts.split()
    },
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.hlo").write_text(SUBTRACT)
    np.savez("in.npz", X, Y)


def write_identity(shapes, names=None):
    """A program that returns its parameters."""
    lines = [f"p{i} = {shape} parameter({i})" for i, shape in enumerate(shapes)]
    for i, name in enumerate(names or []):
        lines[i] += f', metadata={{op_name="{name}"}}'
    operands = ", ".join(f"p{i}" for i in range(len(shapes)))
    lines.append(f"r = ({', '.join(shapes)}) tuple({operands})")
    Path("p.hlo").write_text("\n".join(["ENTRY e {", *lines, "}"]), encoding="utf-8")


@pytest.fixture
def values(tenon):
    """Runs p.hlo, and returns each result's values."""

    def run(*words):
        report = json.loads(tenon("run", "p.hlo", "--json", *words).stdout)
        return [result["values"] for result in report["results"]]

    return run


@pytest.fixture
def refusal(tenon):
    """Runs p.hlo on bad input, and returns the message. The old output must stay."""

    def run(*words):
        Path("out.npz").write_text("precious")
        done = tenon("run", "p.hlo", *words, "-o", "out.npz", status=2)
        assert (done.stdout, Path("out.npz").read_text()) == ("", "precious")
        return done.stderr

    return run


def raw_safetensors(header, data=b"", padding=0):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    text += b" " * (-len(text) % 8 + padding)
    return len(text).to_bytes(8, "little") + text + data


def entry(begin, end, shape=(2, 3), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


# ---- Formats -------------------------------------------------------------------------------------


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_npy_as_users_save_it(tenon, version, order, byte_order):
    x = np.arange(24).reshape(2, 3, 4) * (1 - 2j)
    saved = np.array(x, f"{byte_order}c8", order=order)
    Path("x.npy").write_bytes(npy_bytes(saved, (version, 0)))
    write_identity(["c64[2,3,4]"])
    tenon("run", "p.hlo", "x.npy", "-o", "out.npy")
    assert np.array_equal(np.load("out.npy"), x)


def save_zip64():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        np.savez("in.npz", X, Y)
    assert b"PK\6\6" in Path("in.npz").read_bytes()


def zip_a_folder_on_macos():
    with zipfile.ZipFile("in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("in")
        archive.writestr("in/arr_1.npy", npy_bytes(Y))
        archive.writestr("in/arr_0.npy", npy_bytes(X))
        archive.writestr("in/.DS_Store", "?")
        archive.writestr("__MACOSX/in/._arr_0.npy", "?")


SAVERS = {
    "stored": lambda: np.savez("in.npz", X, Y),
    "compressed": lambda: np.savez_compressed("in.npz", X, Y),
    "Zip64": save_zip64,
    "a folder": zip_a_folder_on_macos,
    "named": lambda: np.savez("in.npz", y=Y, x=X),
    "partly named": lambda: np.savez("in.npz", Y, x=X),
    "big-endian Fortran": lambda: np.savez("in.npz", np.array(X, ">f4", order="F"), Y),
    "safetensors under another name": lambda: save_file({"y": Y, "x": X}, "in.npz", {"a": "b"}),
    "safetensors in order": lambda: save_file({"arr_1": Y, "arr_0": X}, "in.npz"),
}


@pytest.mark.parametrize("form", SAVERS)
def test_archives_as_users_save_them(tenon, form):
    SAVERS[form]()
    assert tenon("run", "p.hlo", "in.npz", "-o", "out.npz").stderr == ""
    assert np.array_equal(np.load("out.npz")["arr_0"], X - Y)


def test_more_than_ten_arrays_keep_their_order(values):
    write_identity(["s64[]"] * 12 + ["f32[0,2]"])
    arrays = {f"arr_{i}": np.int64(i) for i in range(12)} | {"arr_12": np.zeros((0, 2), "f4")}
    np.savez("in.npz", **dict(sorted(arrays.items())))
    assert values("in.npz") == [*range(12), []]


def test_inputs_from_several_files_and_a_pipe(tenon):
    write_identity(["s64[]"] * 5, list("abcde"))
    save_file({"d": np.array(3)}, "d.safetensors")
    np.savez("in.npz", 0, 2, b=1)
    command = [BUILD / "bin/tenon", "run", "p.hlo", "d.safetensors", "in.npz", "-", "--json"]
    report = json.loads(subprocess.check_output(command, input=npy_bytes(np.array(4))))
    assert [result["values"] for result in report["results"]] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("padding", range(4))
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_safetensors_at_any_alignment_and_a_donation_leaves_the_file(values, device, padding):
    header = {"y": entry(24, 48), "x": entry(0, 24)}
    data = raw_safetensors(header, X.tobytes() + Y.tobytes(), padding)
    Path("in.safetensors").write_bytes(data)
    assert values("in.safetensors", "--device", device) == [(X - Y).tolist()]
    assert Path("in.safetensors").read_bytes() == data


def test_mapped_files_on_a_device_that_cannot_use_host_memory(tenon):
    save_file({"x": X, "y": Y}, "in.safetensors")
    simulated = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "gpusim"), "TENON_NO_CACHE": "1"}
    tenon("run", "p.hlo", "in.safetensors", "--device", "cuda", "-o", "out.npy", env=simulated)
    assert np.array_equal(np.load("out.npy"), X - Y)


def test_a_donated_npy_serves_many_runs_and_stays_as_it_was(tenon):
    np.save("x.npy", X)
    np.save("y.npy", Y)
    tenon("bench", "p.hlo", "x.npy", "y.npy", "--runs", 3)
    assert Path("x.npy").read_bytes() == npy_bytes(X)


def test_a_header_length_that_starts_as_a_pickle_does(values):
    text = json.dumps({"x": entry(0, 24), "y": entry(24, 48)}).ljust(0x280)
    Path("in.safetensors").write_bytes(raw_safetensors(text, X.tobytes() + Y.tobytes()))
    assert values("in.safetensors") == [(X - Y).tolist()]


def test_safetensors_is_mapped_and_not_copied(tenon):
    count = 1 << 28
    with open("big.safetensors", "wb") as file:
        file.write(raw_safetensors({"x": entry(0, 4 * count, [count])}))
        file.seek(4 * count - 4, os.SEEK_CUR)
        file.write(np.float32(7).tobytes())
    Path("p.hlo").write_text(
        f"ENTRY e {{ x = f32[{count}] parameter(0)\n"
        f"r = f32[1] slice(x), slice={{[{count - 1}:{count}]}} }}"
    )
    # A child of this large process would start with its peak memory, so a small one is between.
    measure = (
        "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = tenon("run", "p.hlo", "big.safetensors", under=[sys.executable, "-c", measure])
    *_, result, peak_kib = done.stdout.split()
    assert result == "[7]" and int(peak_kib) * 1024 < count


# ---- Types ---------------------------------------------------------------------------------------


def samples(name):
    """Every bit pattern of a type of one byte, and some numbers of the others."""
    dtype = np.dtype(TYPES[name])
    if name == "pred":
        return np.array([True, False])
    if dtype.itemsize > 1:
        return (np.arange(4) * (3 - 1j if dtype.kind == "c" else 3)).astype(dtype)
    return np.arange(2 ** int(name[1]), dtype=np.uint8).view(dtype)


def as_json(array):
    if array.dtype.kind == "c":
        return [[number.real, number.imag] for number in array.tolist()]
    return array.astype(float).tolist()


@pytest.mark.parametrize("name", TYPES)
def test_every_type_is_read_written_and_printed(tenon, values, name):
    array = samples(name)
    write_identity([f"{name}[{array.size}]"])
    np.savez("in.npz", array)
    assert tenon("run", "p.hlo", "in.npz", "-o", "out.npz").stderr == ""
    result = np.load("out.npz")["arr_0"]
    assert result.tobytes() == array.tobytes()
    assert result.dtype in (array.dtype, f"V{array.itemsize}")

    np.save("again.npy", result)  # by now, NumPy has forgotten a type of ml_dtypes
    printed = [
        float(value.split("(")[0]) if isinstance(value, str) else value
        for value in values("again.npy")[0]
    ]
    np.testing.assert_array_equal(printed, as_json(array))


@pytest.mark.parametrize(
    ("name", "numbers", "text"),
    [
        ("c64", [1 - 2j, 0.5j], "[(1, -2), (0, 0.5)]"),
        ("s4", [-8, 7], "[-8, 7]"),
        ("f8e5m2", [-1.5, np.inf], "[-1.5, inf]"),
        ("f4e2m1fn", [0.5, -6], "[0.5, -6]"),
    ],
)
def test_text(tenon, name, numbers, text):
    write_identity([f"{name}[2]"])
    np.save("x.npy", np.array(numbers).astype(TYPES[name]))
    assert tenon("run", "p.hlo", "x.npy").stdout == f"result[0]: {name}[2]\n{text}\n"


SAFETENSORS_DTYPES = {
    "pred": "BOOL",
    **{f"s{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{name: name.upper() for name in "u8 u16 u32 u64 f16 bf16 f32 f64 c64".split()},
    "f8e4m3fn": "F8_E4M3",
    "f8e4m3fnuz": "F8_E4M3FNUZ",
    "f8e5m2": "F8_E5M2",
    "f8e5m2fnuz": "F8_E5M2FNUZ",
    "f8e8m0fnu": "F8_E8M0",
}


def test_every_type_of_safetensors_goes_out_and_comes_back(tenon):
    arrays = [samples(name) for name in SAFETENSORS_DTYPES]
    shapes = [f"{name}[{array.size}]" for name, array in zip(SAFETENSORS_DTYPES, arrays)]
    write_identity(shapes, [f"result[{i}]" for i in range(len(shapes))])
    np.savez("in.npz", *arrays)
    tenon("run", "p.hlo", "in.npz", "-o", "out.safetensors")
    data = Path("out.safetensors").read_bytes()
    written = dict(safetensors.deserialize(data))
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    for i, (dtype, array) in enumerate(zip(SAFETENSORS_DTYPES.values(), arrays)):
        key = f"result[{i}]"
        assert written[key] == {"dtype": dtype, "shape": [array.size], "data": array.tobytes()}
        assert (8 + length + header[key]["data_offsets"][0]) % array.itemsize == 0
    # The result may take the place of the file that is mapped.
    tenon("run", "p.hlo", "out.safetensors", "-o", "out.safetensors")
    assert Path("out.safetensors").read_bytes() == data


def test_safetensors_packs_four_bit_floats(tenon, values):
    write_identity(["f4e2m1fn[4]"], ["x"])
    Path("in.safetensors").write_bytes(raw_safetensors({"x": entry(0, 2, [4], "F4")}, b"\x21\xf7"))
    assert values("in.safetensors") == [[0.5, 1, 6, -6]]
    tenon("run", "p.hlo", "in.safetensors", "-o", "out.safetensors")
    [(_, tensor)] = safetensors.deserialize(Path("out.safetensors").read_bytes())
    assert tensor == {"dtype": "F4", "shape": [4], "data": b"\x21\xf7"}


@pytest.mark.parametrize("shape", ["c128[2]", "s4[2]", "f6e2m3fn[4]", "f4e2m1fn[3]"])
def test_what_safetensors_cannot_hold(tenon, shape):
    write_identity([shape])
    done = tenon("run", "p.hlo", "--random", 1, "-o", "out.safetensors", status=2)
    assert f"is {shape}, which safetensors cannot hold; use .npz" in done.stderr


def test_a_true_that_is_not_one(tenon):
    write_identity(["pred[3]"], ["x"])
    Path("in.safetensors").write_bytes(
        raw_safetensors({"x": entry(0, 3, [3], "BOOL")}, b"\0\2\xff")
    )
    tenon("run", "p.hlo", "in.safetensors", "-o", "out.npy")
    assert np.load("out.npy").tobytes() == b"\0\1\1"


def test_void_takes_the_type_of_its_parameter(tenon, values):
    write_identity(["f32[2,3]", "bf16[2,3]", "s4[2]"])
    swapped = X.astype(np.dtype(ml_dtypes.bfloat16).newbyteorder(">"))
    np.savez("in.npz", X.view("V4"), swapped, np.int8([-8, 7]).view("V1"))
    assert values("in.npz") == [X.tolist(), X.tolist(), [-8, 7]]
    write_identity(["f16[]"])
    np.save("x.npy", np.float16(3).view("V2"))
    done = tenon("run", "p.hlo", "x.npy")
    assert done.stdout.endswith("\n3\n") and "is void, and is read as f16" in done.stderr


@pytest.mark.parametrize(
    ("saved", "wanted", "message"),
    [
        ("bf16", "f16", "is f16[1], but x.npy is bf16[1]; --cast converts it"),
        ("f8e5m2", "f8e4m3fn", "is f8e4m3fn[1], but x.npy is f8e5m2[1]"),
        ("f8e4m3fn", "s8", "x.npy is void (V1), which does not say what type it was"),
        ("f8e4m3fn", "f32", "x.npy is void (V1), which does not say what type it was"),
        ("f8e4m3fn", "s4", "x.npy is raw bytes, but not of s4: element 0 is 0x38"),
    ],
)
def test_void_is_not_misread(refusal, saved, wanted, message):
    write_identity([f"{wanted}[1]"])
    np.save("x.npy", np.ones(1, TYPES[saved]))
    assert message in refusal("x.npy")


def test_a_prng_key_comes_as_its_data(values):
    key = jax.random.key(7)
    draw = jax.jit(lambda key: jax.random.bits(key, (4,)))
    Path("p.hlo").write_text(draw.lower(key).as_text("hlo"))
    np.savez("in.npz", key=jax.random.key_data(key))
    assert values("in.npz") == [draw(key).tolist()]


def test_random_inputs_follow_the_seed(tenon):
    first, again, other = (tenon("run", "p.hlo", "--random", seed).stdout for seed in (1, 1, 2))
    assert first == again != other


def test_random_inputs_of_every_type(values):
    write_identity([f"{name}[300]" for name in TYPES])
    for name, made in zip(TYPES, values("--random", 1)):
        numbers = np.array(made, float)
        if name == "pred":
            assert set(numbers) == {0, 1}
        elif name[0] in "su":
            assert set(numbers) == set(range(min(ml_dtypes.iinfo(TYPES[name]).max, 9) + 1)), name
        else:
            for part in numbers.reshape(300, -1).T:
                assert np.abs(part).max() <= 1 and part.max() > 0.8, name
                assert 0 < part.min() < 0.1 if name == "f8e8m0fnu" else part.min() < -0.8, name


# ---- --cast --------------------------------------------------------------------------------------


def test_cast_from_doubles_to_every_type_as_numpy_does(tenon):
    floats, small = np.array([0.26, 1.3, 1.9, 5.1]), np.array([0, 0.9, 1, 1.7])
    arrays = [small if name[0] in "psu" else floats for name in TYPES]
    write_identity([f"{name}[4]" for name in TYPES])
    np.savez("in.npz", *arrays)
    assert tenon("run", "p.hlo", "in.npz", "--cast", "-o", "out.npz").stderr == ""
    for name, array, result in zip(TYPES, arrays, np.load("out.npz").values()):
        assert result.tobytes() == array.astype(TYPES[name]).tobytes(), name


@pytest.mark.parametrize(
    ("array", "wanted", "expected"),
    [
        (np.uint64([2**63 - 1, 2**53 + 1]), "s64", [2**63 - 1, 2**53 + 1]),
        (np.int64([-(2**31), 2**31 - 1]), "s32", [-(2**31), 2**31 - 1]),
        (np.float64([-(2.0**63), -1.9]), "s64", [-(2**63), -1]),
        (np.float32([-0.5, 255.9]), "u8", [0, 255]),
        (np.int8([-8, 7]), "s4", [-8, 7]),
        (np.array([1.5, -3], ml_dtypes.bfloat16), "f32", [1.5, -3]),
        (np.array([1.5, -3], ml_dtypes.float8_e5m2), "bf16", [1.5, -3]),
        (np.array([1 + 2j, -3j]), "c64", [[1, 2], [0, -3]]),
        (np.complex64([2, -1]), "s32", [2, -1]),
        (np.array([True, False]), "f32", [1, 0]),
    ],
)
def test_cast(values, array, wanted, expected):
    write_identity([f"{wanted}[2]"])
    np.save("x.npy", array)
    assert values("x.npy", "--cast") == [expected]


@pytest.mark.parametrize(
    ("value", "wanted", "text"),
    [
        (2**31, "s32", "2147483648"),
        (-1, "u64", "-1"),
        (np.uint64(2**63), "s64", "9223372036854775808"),
        (-9, "s4", "-9"),
        (np.nan, "s32", "nan"),
        (np.nan, "f4e2m1fn", "nan"),
        (np.inf, "u64", "inf"),
        (1j, "f32", "(0, 1)"),
    ],
)
def test_cast_refuses_what_does_not_fit(refusal, value, wanted, text):
    write_identity([f"{wanted}[2]"])
    np.save("x.npy", np.array([0, value], type(value)))
    assert f"element 1 of x.npy is {text}, which {wanted} cannot hold" in refusal("x.npy", "--cast")


def test_cast_warns_of_overflow(tenon):
    write_identity(["f16[2]"])
    np.save("x.npy", [-1e30, 2])
    done = tenon("run", "p.hlo", "x.npy", "--cast")
    assert "[-inf, 2]" in done.stdout and "range of f16: 1 became infinite" in done.stderr


# ---- Names ---------------------------------------------------------------------------------------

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


# ---- Bad input -----------------------------------------------------------------------------------


def replace_bytes(old, new, path="in.npz"):
    data = Path(path).read_bytes()
    assert old in data
    Path(path).write_bytes(data.replace(old, new))


def writing(data):
    return lambda: Path("in.npz").write_bytes(data)


def zipping(members):
    def write():
        with zipfile.ZipFile("in.npz", "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)

    return write


def saving(*arrays, **named):
    return lambda: np.savez("in.npz", *arrays, **named)


NPY = npy_bytes(X)
BAD_INPUTS = {
    "no array for parameter 1 (y), which is f32[2,3]": saving(X),
    "has 2 parameters, but was given 3 arrays": saving(X, Y, Y),
    "JAX drops unused arguments unless jit is given keep_unused=True": saving(X, x=X, y=Y),
    "parameter 1 (y) is f32[2,3], but arr_1 in in.npz is f32[3,2]\n": saving(X, Y.T),
    "but arr_0 in in.npz is f64[2,3]; --cast converts it": saving(X.astype(float), Y),
    "the NumPy type '<U1' is not supported": saving("x", Y),
    "arr_0 in in.npz holds records": saving(np.zeros(2, "i4,f4"), Y),
    "has arr_2 where arr_1 was expected": saving(arr_0=X, arr_2=Y),
    "arr_0 in in.npz holds pickled Python objects": saving({"x": X}, Y),
    "weights in in.npz holds pickled Python objects": saving(weights={"x": X, "y": Y}),
    "tenon: in.npz holds pickled Python objects": writing(pickle.dumps(X)),
    "in.npz holds pickled Python objects, which": zipping({"model/data.pkl": pickle.dumps(X)}),
    "in.npz is cut short at byte 200": lambda: os.truncate("in.npz", 200),
    "in.npz is cut short at byte 0": writing(b""),
    "arr_0 in in.npz is damaged, at or before byte 211 of the archive: CRC": lambda: replace_bytes(
        X.tobytes(), (X + 1).tobytes()
    ),
    "in.npz is damaged in or before its last record, at byte 532": lambda: replace_bytes(
        b"PK\1\2", b"????"
    ),
    "arr_0 in in.npz is cut short at byte 140: its shape needs 24 bytes of elements": (
        zipping({"arr_0.npy": NPY[:140], "arr_1.npy": NPY})
    ),
    "arr_1 in in.npz is not in NumPy's .npy format": zipping({"arr_0.npy": NPY, "arr_1": "1,2"}),
    "in.npz does not start, at byte 0, as a .npy": lambda: np.savetxt("in.npz", X),
    "is only a Git LFS pointer": writing(b"version 1\noid sha256:00\nsize 5\n"),
    "cannot read in.npz: No such file": lambda: os.remove("in.npz"),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_is_named(refusal, message):
    BAD_INPUTS[message]()
    assert message in refusal("in.npz")


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_of_any_protocol(refusal, protocol):
    Path("weights.pkl").write_bytes(pickle.dumps({"x": X}, protocol))
    assert "weights.pkl holds pickled Python objects" in refusal("weights.pkl")


BAD_NPY = {
    "is cut short at byte 3: it ends within its header": NPY[:3],
    "is cut short at byte 100: it ends within its header": NPY[:100],
    "has .npy version 9 at byte 6": NPY.replace(b"NUMPY\1", b"NUMPY\x09"),
    "is damaged at byte 44: the fortran_order": NPY.replace(b"False", b"Fxlse"),
    "is damaged at byte 64: the shape": NPY.replace(b"(2, 3)", b"(2,,-3)"),
    "is damaged at byte 10: its header has no 'descr'": NPY.replace(b"descr", b"dxscr"),
    "is damaged at byte 152: 2 bytes follow": NPY + b"\r\n",
    "has a second array at byte 152": NPY + NPY,
}


@pytest.mark.parametrize("message", BAD_NPY)
def test_bad_npy(refusal, message):
    write_identity(["f32[2,3]"])
    Path("x.npy").write_bytes(BAD_NPY[message])
    assert f"x.npy {message}" in refusal("x.npy")


def tensors(size, **header):
    """A file whose data starts at byte 256."""
    return raw_safetensors(json.dumps(header).ljust(248), bytes(size))


SOUND = tensors(48, x=entry(0, 24), y=entry(24, 48))
BAD_SAFETENSORS = [
    (SOUND[:5], "cut short at byte 5: it ends before its header"),
    (SOUND[:99], "cut short at byte 99: its header is said to have 248 bytes"),
    (SOUND[:290], "cut short at byte 290: y ends at byte 304"),
    (b"\xff" * 8 + SOUND[8:], "its header is said to have 18446744073709551615 bytes"),
    (SOUND + b"\0", "damaged at byte 304: its last 1 bytes belong to no tensor"),
    (SOUND.replace(b'"x":', b'"x";'), "damaged at byte 13: its header is not valid JSON"),
    (SOUND.replace(b'"y"', b'"x"'), "duplicate object key"),
    (raw_safetensors("[]"), "damaged at byte 8: its header is not a JSON object"),
    (tensors(44, x=entry(0, 24), y=entry(20, 44)), "damaged at byte 276: y overlaps x"),
    (tensors(24, x=entry(0, 24), y=entry(0, 24)), "damaged at byte 256:"),
    (tensors(52, x=entry(0, 24), y=entry(28, 52)), "byte 280: the 4 bytes before y belong to no"),
    (tensors(24, x=entry(2**63 - 25, 2**63 - 1)), "cut short at byte 280: x ends at byte 92233"),
    (tensors(24, x=entry(0, 2**64)), "too big integer"),
    (tensors(24, x=entry(24, 0)), "byte 9: the entry for x has data_offsets that are no range"),
    (tensors(24, x=entry(-24, 0)), "has data_offsets that are no range"),
    (tensors(24, x=entry(0, 24.0)), "needs a dtype, a shape and two data_offsets"),
    (tensors(24, x=[1]), "needs a dtype, a shape and two data_offsets"),
    (tensors(20, x=entry(0, 20)), "gives 20 bytes to 6 elements of F32"),
    (tensors(1, x=entry(0, 1, [3], "F4")), "gives 1 bytes to 3 elements of F4"),
    (tensors(24, x=entry(0, 24, [-2, -3])), "has a shape that is malformed, or too large"),
    (tensors(0, x=entry(0, 0, [2**32, 2**32])), "has a shape that is malformed, or too large"),
    (tensors(0, x=entry(0, 0, [2**62])), "has a shape that is malformed, or too large"),
    (tensors(4, x=entry(0, 4, [1] * 33)), "has a shape that is malformed, or too large"),
    (
        tensors(27, x=entry(0, 24), y=entry(24, 27, [4], "F6_E2M3")),
        "y in in.safetensors: the safetensors type 'F6_E2M3' is not supported",
    ),
]


@pytest.mark.parametrize(("data", "message"), BAD_SAFETENSORS, ids=range(len(BAD_SAFETENSORS)))
def test_bad_safetensors(refusal, data, message):
    Path("in.safetensors").write_bytes(data)
    assert message in refusal("in.safetensors")


@pytest.mark.parametrize("form", ["npy", "npz", "compressed", "safetensors"])
def test_damage_anywhere_is_refused_or_harmless(form):
    write_identity(["f32[2,3]"], ["x"])
    (np.savez_compressed if form == "compressed" else np.savez)("in.npz", x=X)
    sound = {"npy": NPY, "safetensors": save({"x": X})}.get(form, Path("in.npz").read_bytes())
    chance = random.Random(0)
    for place in chance.sample(range(len(sound)), 40):
        flipped = bytearray(sound)
        flipped[place] ^= 1 << chance.randrange(8)
        for data, statuses in [(sound[:place], [2]), (flipped, [0, 2])]:
            Path("damaged").write_bytes(data)
            command = [BUILD / "bin/tenon", "run", "p.hlo", "damaged", "-o", "out.npy"]
            done = subprocess.run(command, capture_output=True)
            assert done.returncode in statuses, (place, done.stderr)
            if done.returncode == 0 and data.startswith(b"PK"):  # which has checksums
                assert np.array_equal(np.load("out.npy"), X)
            if len(data) < len(sound):
                assert b"at byte" in done.stderr


# ---- Results -------------------------------------------------------------------------------------


def test_a_program_with_no_results(tenon):
    write_identity([])
    tenon("run", "p.hlo", "-o", "out.npz")
    tenon("run", "p.hlo", "-o", "out.safetensors")
    assert np.load("out.npz").files == [] and load_file("out.safetensors") == {}


def test_npy_holds_one_result(tenon):
    write_identity(["f32[2,3]"] * 2)
    assert "has 2 results" in tenon("run", "p.hlo", "in.npz", "-o", "out.npy", status=2).stderr


@pytest.mark.parametrize("name", ["out.npz", "out.npy", "out.safetensors"])
def test_a_write_that_fails_leaves_nothing_behind(tenon, name):
    Path(name).write_text("precious")
    before = sorted(os.listdir())
    done = tenon("run", "p.hlo", "in.npz", "-o", name, status=1, under=["prlimit", "--fsize=99"])
    assert f"cannot write {name}: File too large" in done.stderr
    assert (sorted(os.listdir()), Path(name).read_text()) == (before, "precious")


def test_output_keeps_a_link_and_a_mode(tenon):
    Path("real.npz").touch(0o600)
    os.symlink("real.npz", "out.npz")
    tenon("run", "p.hlo", "in.npz", "-o", "out.npz")
    assert os.path.islink("out.npz") and os.stat("real.npz").st_mode & 0o777 == 0o600
    assert np.array_equal(np.load("real.npz")["arr_0"], X - Y)
