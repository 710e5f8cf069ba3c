"""A full disk or a kill during a write leaves the old file whole, whichever file that is."""

import itertools
import json
import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD

pytestmark = pytest.mark.usefixtures("subtraction")

# From the FAIL_AT-th of the calls that change the disk, it is full, or else KILL ends the process.
SHIM = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(void) {
    static int count;
    if (++count < atoi(getenv("FAIL_AT")))
        return 0;
    if (getenv("KILL"))
        raise(SIGKILL);
    errno = ENOSPC;
    return 1;
}

// Half at a time, so that a write also fails part of the way.
ssize_t write(int file, const void *bytes, size_t size) {
    size = size > 2000 ? size / 2 : size;
    return lseek(file, 0, SEEK_CUR) >= 0 && fails() ? -1 : syscall(SYS_write, file, bytes, size);
}

int fsync(int file) {
    return fails() ? -1 : 0;
}

int open(const char *path, int flags, ...) {
    if (getenv("NO_TMPFILE") && (flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return openat(AT_FDCWD, path, flags, 0600);
}

int linkat(int from, const char *old, int to, const char *new, int flags) {
    return fails() ? -1 : syscall(SYS_linkat, from, old, to, new, flags);
}

int rename(const char *old, const char *new) {
    return fails() ? -1 : renameat(AT_FDCWD, old, AT_FDCWD, new);
}
"""

PLUGINS = {
    "TENON_PLUGIN_PATH": f"{BUILD}/tests/plugins:{BUILD}/tests/plugins/planted",
    "MISCOMPILE": "subtract",
    "MISCOMPILE_AS": "add",
}
WRONG_DIFF = "diff p.hlo in.npz --device miscompiling"
WRONG_CASE = "conform --device signed_zero --only negate/f32"
WRITERS = [
    "run p.hlo in.npz -o out/r.npz",
    "run p.hlo in.npz -o out/r.npy",
    "run p.hlo in.npz -o out/r.safetensors",
    "plan p.hlo --html out/plan.html",
    "bench p.hlo in.npz --runs 1 --trace out/trace.json",
    "compile p.hlo --reference --device interp --dump out",
    "conform --merge report.json --html out/all.html",
    "conform --merge report.json --junit out/all.xml",
    f"{WRONG_CASE} --failures out",
    "diff p.hlo in.npz --record out/r.rec",
    f"{WRONG_DIFF} --reproducer out",
]
REPORT = {"format": 1, "devices": [{"name": "d"}], "cases": [{"name": "c", "verdict": "passed"}]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs the command on a disk that fails as the settings say."""
    shim = tmp_path_factory.mktemp("shim") / "shim.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim]
    subprocess.run(compiler, input=SHIM, text=True, check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    env = os.environ | PLUGINS | {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": sanitizer}

    def run(words, fail_at=10**9, **settings):
        command = [BUILD / "bin/tenon", *shlex.split(words)]
        settings |= {"FAIL_AT": str(fail_at)}
        return subprocess.run(command, env=env | settings, capture_output=True, text=True)

    return run


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def check_each_failure(run, words, **settings):
    """Fails the first call, then the second, and so on until the command gets through."""
    Path("out").mkdir()
    Path("report.json").write_text(json.dumps(REPORT))
    usual = run(words)
    new = contents("out")
    assert new, usual.stderr
    for fail_at in itertools.count(1):
        for path in new:
            path.write_text("precious")
        done = run(words, fail_at, **settings)
        found = contents("out")
        if (done.returncode, done.stderr) == (usual.returncode, usual.stderr):
            break
        if "KILL" in settings:
            assert done.returncode == -signal.SIGKILL
            for path in list(Path("out").glob(".tenon-*")):
                assert fail_at > 1
                path.unlink()
                del found[path]
        else:
            assert done.returncode == 1
            assert "cannot write out/" in done.stderr and "No space left on device" in done.stderr
        assert found.keys() == new.keys()
        replaced = [path for path in new if found[path] != b"precious"]
        assert len(replaced) < len(new) and all(found[path] == new[path] for path in replaced)
    assert fail_at > 3 and found.keys() == new.keys() and b"precious" not in found.values()


@pytest.mark.parametrize("words", WRITERS)
def test_a_full_disk(run, words):
    check_each_failure(run, words)


@pytest.mark.parametrize("words", WRITERS)
def test_a_kill(run, words):
    check_each_failure(run, words, KILL="1")


@pytest.mark.parametrize("settings", [{}, {"KILL": "1"}])
def test_a_file_system_without_nameless_files(run, settings):
    check_each_failure(run, WRITERS[1], NO_TMPFILE="1", **settings)
    Path("out/r.npy").rename("copied.npy")
    run(WRITERS[1])
    assert Path("out/r.npy").read_bytes() == Path("copied.npy").read_bytes()


def test_a_project_is_written_whole_or_not_at_all(run):
    before = contents()
    for fail_at in itertools.count(1):
        done = run("new-backend chip deep/chip", fail_at)
        if done.returncode == 0:
            break
        assert "No space left on device; nothing was written" in done.stderr
        assert (done.returncode, contents()) == (1, before)
    assert fail_at > 12 and len(os.listdir("deep/chip")) == 4


def test_a_project_that_was_killed_can_be_made_again(run):
    assert run("new-backend chip chip", 6, KILL="1").returncode == -signal.SIGKILL
    assert os.listdir("chip") == []
    assert run("new-backend chip chip").returncode == 0


@pytest.mark.parametrize("words", ["compile p.hlo --dump a/b", WRONG_DIFF, WRONG_CASE])
def test_a_failure_leaves_no_new_folder(run, words):
    before = contents()
    assert "No space left on device" in run(words, 1).stderr
    assert contents() == before


def test_a_reproducer_is_not_half_replaced(run):
    Path("out").mkdir()
    Path("out/program.hlo").write_text("precious")
    Path("out/inputs.npz").mkdir()
    assert "out/inputs.npz: Is a directory" in run(f"{WRONG_DIFF} --reproducer out").stderr
    assert Path("out/program.hlo").read_text() == "precious"


def test_what_was_found_is_still_reported(run):
    report = json.loads(run(f"{WRONG_DIFF} --json", 1).stdout)
    assert (report["verdict"], report["reproducer"]) == ("wrong operation", None)
    (case,) = json.loads(run(f"{WRONG_CASE} --seed 3 --json --html all.html", 1).stdout)["cases"]
    assert case["message"] in run(case["reproduce"].removeprefix("tenon ")).stdout


def test_a_limit_on_the_size_of_files(tenon):
    before = contents()
    done = tenon(
        "run", "p.hlo", "in.npz", "-o", "in.npz", status=1, under=["prlimit", "--fsize=99"]
    )
    assert "cannot write in.npz: File too large" in done.stderr and contents() == before


def test_a_link_to_a_file_that_is_not_there_yet(tenon):
    Path("links").mkdir()
    Path("links/out.npy").symlink_to("../real.npy")
    tenon("run", "p.hlo", "in.npz", "-o", "links/out.npy")
    assert Path("links/out.npy").is_symlink() and Path("real.npy").read_bytes()[1:6] == b"NUMPY"


def test_a_pipe_and_a_file_with_no_name_are_written_to(tenon):
    words = ["diff", "p.hlo", "in.npz", "--record"]
    tenon(*words, "r.rec")
    before = contents()
    reading, writing = os.pipe()
    with tempfile.TemporaryFile(dir=".") as nameless, open(reading, "rb") as pipe:
        for file in (writing, nameless.fileno()):
            tenon(*words, f"/proc/self/fd/{file}", pass_fds=[file])
        os.close(writing)
        assert pipe.read() == nameless.read() == Path("r.rec").read_bytes()
    assert contents() == before
