"""A cross build for 64-bit Arm, under qemu. It leaves out what needs other libraries."""

import pytest
from conftest import ROOT, build, call, ctest

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    flags = [
        f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/aarch64-linux-gnu.cmake",
        "-DTENON_BUILD_COMMAND=OFF",
        "-DTENON_BUILD_TESTS=ON",
        "-DTENON_USE_CRITERION=OFF",
        "-DTENON_WERROR=ON",
    ]
    build(ROOT, folder, *flags)
    return folder


# The other tests of endurance, like the demo, take minutes here.
def test_threads_and_the_frozen_abi(folder):
    ctest(folder, "--tests-regex", "threads_cpu|abi_")


@pytest.mark.parametrize("kind, count", [("operations", 300), ("programs", 100)])
def test_random_programs(folder, kind, count):
    assert (
        call(*QEMU, folder / "bin/random-programs", kind, 0, count) == f"{count} passed, 0 failed\n"
    )


@pytest.mark.parametrize("check", ["floats", "types"])
def test_numerics_against_the_reference(folder, check):
    assert call(*QEMU, folder / "bin/gpu-check", "cpu", check).startswith(f"passed {check}")
