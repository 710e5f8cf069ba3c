"""Runs the tenon command for the tests. TENON_BUILD names the build folder."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from data_files import SUBTRACT, X, Y

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build")).resolve()
sys.path.insert(0, str(ROOT / "bench"))
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TENON_DEVICE"] = "cpu"  # even where there is a GPU


def keep_seeds(folder):
    """Copies a test's small files to TENON_SEEDS, for the fuzzers to start from."""
    seeds = os.environ.get("TENON_SEEDS")
    for path in folder.rglob("*") if seeds else ():
        if path.is_file() and path.stat().st_size <= 32 << 10 and os.access(path, os.R_OK):
            contents = path.read_bytes()
            Path(seeds, hashlib.sha1(contents).hexdigest()).write_bytes(contents)


@pytest.fixture
def tenon(tmp_path):
    """Runs the command in the test's own folder, and checks its exit status."""

    def run(*words, status=0, under=(), **options):
        command = [*under, BUILD / "bin/tenon", *map(str, words)]
        keep_seeds(tmp_path)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def subtraction(tmp_path, monkeypatch):
    """Enters the test's folder, and writes p.hlo and in.npz there."""
    monkeypatch.chdir(tmp_path)
    Path("p.hlo").write_text(SUBTRACT)
    np.savez("in.npz", X, Y)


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
