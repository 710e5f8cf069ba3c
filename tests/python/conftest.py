"""Runs the tenon command for the tests. TENON_BUILD names the build folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build")).resolve()
sys.path.insert(0, str(ROOT / "bench"))
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TENON_DEVICE"] = "cpu"  # even where there is a GPU


@pytest.fixture
def tenon(tmp_path):
    """Runs the command in the test's own folder, and checks its exit status."""

    def run(*words, status=0, under=(), **options):
        command = [*under, BUILD / "bin/tenon", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run
