"""The command's contract: its files, its JSON, its messages and its exit statuses."""

import json
import os
import subprocess

import pytest
from conftest import BUILD, ROOT
from data_files import SUBTRACT, X, Y, write_identity

pytestmark = pytest.mark.usefixtures("subtraction")


def test_run_prints_results(tenon):
    done = tenon("run", "p.hlo", "in.npz")
    assert (done.stdout, done.stderr) == ("result: f32[2,3]\n[[-1, 0, 1],\n [2, 3, 4]]\n", "")
    report = json.loads(tenon("run", "--json", "p.hlo", "in.npz", "--device=interp").stdout)
    assert report["device"] == "interp:0"
    assert report["results"][0]["values"] == (X - Y).tolist()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("frobnicate", 2, "there is no command 'frobnicate'"),
        ("run", 2, "expected a program"),
        ("run p.hlo --fast", 2, "has no option --fast"),
        ("run p.hlo --threads many", 2, "expected --threads to be a whole number"),
        ("run p.hlo in.npz -o", 2, "expected FILE after --output"),
        ("run p.hlo in.npz -o nowhere/out.npz", 2, "cannot write nowhere/out.npz"),
        ("run p.hlo in.npz -o nowhere/", 2, "cannot write nowhere/: Is a directory"),
        ("run p.hlo --json=1", 2, "--json takes no value"),
        ("conform -j0", 2, "expected --jobs to be a whole number from 1 to 256, found '0'"),
        ("conform --dump passes", 2, "has no option --dump"),
        ("run in.npz p.hlo", 2, "in.npz holds arrays, not a program"),
        (
            "run p.hlo in.npz --device tpu",
            1,
            "there is no device 'tpu'; the devices are",
        ),
        ("run p.hlo in.npz --device cpu --reference", 2, "runs on the reference device"),
    ],
)
def test_wrong_usage(tenon, words, status, message):
    done = tenon(*words.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_standard_input_is_read_once(tenon):
    assert "'-' is given twice" in tenon("run", "-", "-", input=SUBTRACT, status=2).stderr


def test_a_malformed_program(tenon, tmp_path):
    (tmp_path / "p.hlo").write_text(SUBTRACT.replace("x.1, y.1", "x.1 y.1"))
    assert (
        tenon("info", "p.hlo", status=2).stderr
        == "tenon: p.hlo:5:34: expected ',' or ')', found 'y.1'\n"
    )


def test_sizes_beyond_memory(tenon, tmp_path):
    write_identity(["f32[4000000,4000000]"])
    assert "need 64000000000000 bytes" in tenon("run", "p.hlo", "--random", 1, status=1).stderr
    (tmp_path / "p.hlo").write_text("ENTRY e { r = f32[4000000,4000000] iota(), iota_dimension=0 }")
    assert "but cpu:0 has only" in tenon("run", "p.hlo", "-o", "out.npz", status=1).stderr
    assert not os.path.exists("out.npz")


def test_info(tenon):
    report = json.loads(tenon("info", "p.hlo", "--json").stdout)
    first = {
        "name": "x",
        "donation": "may-alias",
        "alias": 0,
        "type": "f32",
        "shape": [2, 3],
        "bytes": 24,
    }
    assert report["parameters"][0] == first
    assert report["parameters"][1]["donation"] == "none"
    assert "may-alias with result 0" in tenon("info", "p.hlo").stdout


def test_names_stay_text(tenon, tmp_path):
    name = r'metadata={op_name="\033[2J \"%s\" \377"}'
    (tmp_path / "p.hlo").write_text(f"ENTRY e {{ p = f32[] parameter(0), {name} }}")
    report = json.loads(tenon("info", "p.hlo", "--json").stdout)
    assert report["parameters"][0]["name"] == '\x1b[2J "%s" ?'
    assert '?[2J "%s"' in tenon("info", "p.hlo", errors="replace").stdout


def test_bench_and_plan_have_their_fields(tenon):
    bench = json.loads(tenon("bench", "p.hlo", "in.npz", "--runs", 3, "--json").stdout)
    assert bench["runs"] == 3 and bench["compile_ms"] > 0 and bench["run_ms"] > 0
    write_identity(["f32[1000]"])
    plan = json.loads(tenon("plan", "p.hlo", "--json", "--dump", "passes").stdout)
    assert (plan["temp_bytes"], plan["lower_bound_bytes"]) == (0, 0) and plan["scratch_bytes"] >= 0
    assert [(copy["bytes"], "not donated" in copy["cause"]) for copy in plan["copies"]] == [
        (4000, True)
    ]
    assert sorted(os.listdir("passes"))[0] == "1-inline.txt"


LOOPED_PRODUCT = """
test { s = (s32[], f32[64,64]) parameter(0) i = s32[] get-tuple-element(s), index=0
  n = s32[] constant(20) r = pred[] compare(i, n), direction=LT }
step { s = (s32[], f32[64,64]) parameter(0) i = s32[] get-tuple-element(s), index=0
  a = f32[64,64] get-tuple-element(s), index=1  one = s32[] constant(1)  j = s32[] add(i, one)
  square = f32[64,64] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0},
    metadata={source_file="<model>.py" source_line=7}
  r = (s32[], f32[64,64]) tuple(j, square) }
ENTRY e { a = f32[64,64] parameter(0) i = s32[] constant(0) s = (s32[], f32[64,64]) tuple(i, a)
  r = (s32[], f32[64,64]) while(s), condition=test, body=step }"""


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_a_profile_counts_and_places_each_step(tenon, tmp_path, device):
    (tmp_path / "loop.hlo").write_text(LOOPED_PRODUCT)
    words = ["bench", "loop.hlo", "--random", 0, "--runs", 2, "--device", device, "--profile"]
    profile = json.loads(tenon(*words, "--json", "--trace", "trace.json").stdout)["profile"]
    (product,) = (step for step in profile["steps"] if step["flops"] > 1000)
    assert (product["count"], product["source"]) == (20, "<model>.py:7")
    assert product["flops"] == pytest.approx(2 * 64**3, abs=1)
    assert product["bytes"] >= 2 * 4 * 64**2 and product["ms"] > 0 and product["share_of_peak"] > 0
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(step["count"] for step in profile["steps"])
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in zip(events, events[1:]))
    assert "'square' at <model>.py:7" in tenon(*words).stdout


def test_a_run_is_stopped_by_its_timeout_and_by_ctrl_c(tenon, tmp_path):
    (tmp_path / "loop.hlo").write_text(
        LOOPED_PRODUCT.replace("constant(20)", "constant(2000000000)")
    )
    words = ["run", "loop.hlo", "--random", 0, "-o", "never.npz"]
    assert "its time was up" in tenon(*words, "--timeout", 1, status=1).stderr
    tenon(*words, under=["timeout", "--preserve-status", "--signal=INT", "1"], status=130)
    assert not (tmp_path / "never.npz").exists()


def test_devices_says_why_a_plugin_is_skipped(tenon, tmp_path):
    (tmp_path / "gpu.plugin").write_text("name = gpu\nlibrary = libgone.so\n")
    env = os.environ | {"TENON_PLUGIN_PATH": str(tmp_path), "TENON_CPU_ISA": "portable"}
    lines = tenon("devices", env=env).stdout.splitlines()
    lines = lines[[line.startswith("cpu") for line in lines].index(True) :]
    assert lines[0].split()[:2] == ["cpu:0", "portable,"] and lines[1].startswith("interp:0")
    assert "skipped: its library cannot be loaded" in lines[2] and "libgone.so" in lines[2]


def test_ending_up_on_the_interpreter_is_not_silent(tenon):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1", "TENON_DEVICE": ""}
    done = tenon("run", "p.hlo", "in.npz", env=os.environ | hidden | {"TENON_CPU_ISA": "mmx"})
    assert "only the slow interp:0 would open" in done.stderr


def test_a_plugin_that_was_only_half_copied(tenon, tmp_path):
    (tmp_path / "libhalf.so").write_bytes((BUILD / "lib/tenon/libtenon-cpu.so").read_bytes()[:9000])
    (tmp_path / "half.plugin").write_text("name = half\nlibrary = libhalf.so\n")
    output = tenon("devices", env=os.environ | {"TENON_PLUGIN_PATH": str(tmp_path)}).stdout
    assert "skipped: its library is cut short" in output


@pytest.mark.parametrize("command", ["devices", "info", "run", "bench", "plan", "compile"])
def test_help(tenon, command):
    assert tenon(command, "--help").stdout.startswith(f"Usage: tenon {command}")
    assert tenon("help", command).stdout == tenon(command, "-h").stdout
    assert command in tenon("--help").stdout


def test_the_example_is_short_and_learns():
    assert len((ROOT / "examples/embed.c").read_text().splitlines()) < 60
    output = subprocess.check_output(
        [BUILD / "bin/embed", ROOT / "examples/spirals.hlo"], text=True
    )
    assert float(output.split()[-1].rstrip("%")) > 95


def dynamic_entries(path, *flags):
    return subprocess.check_output(["readelf", "-W", *flags, path], text=True).splitlines()


def test_the_core_and_the_plugins_stay_apart():
    needed = [line for line in dynamic_entries(BUILD / "lib/libtenon.so", "-d") if "NEEDED" in line]
    allowed = ("[libc.", "[libm.", "[libdl.", "[libpthread.", "[ld-", "san.so")
    assert needed and all(any(name in line for name in allowed) for line in needed)
    for plugin in ("cpu", "interp"):
        symbols = dynamic_entries(BUILD / f"lib/tenon/libtenon-{plugin}.so", "--dyn-syms")
        assert [line.split()[-1] for line in symbols if "tenon_" in line] == ["tenon_plugin_entry"]
        for source in (ROOT / "core").rglob("*.[ch]"):
            assert f'"{plugin}"' not in source.read_text()
