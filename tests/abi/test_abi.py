"""Today's headers and libraries against those of each release. TENON_BUILD names the build."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest
from header_facts import Headers, breaks, output_of

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = Path(os.environ.get("TENON_BUILD", ROOT / "build")).resolve() / "lib"
RELEASES = sorted(path.name for path in Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(scope="module")
def today():
    return Headers(ROOT / "core/include")


@pytest.fixture(scope="module")
def first():
    return Headers(ROOT / "tests/abi/0.1")


def exports(library):
    symbols = output_of("nm", "--dynamic", "--defined-only", "--format=posix", library)
    return {line.split()[0] for line in symbols.splitlines()}


@pytest.mark.parametrize("release", RELEASES)
def test_the_headers_keep_all_that_was_released(today, release):
    frozen = Headers(ROOT / "tests/abi" / release)
    assert breaks(frozen, today) == []
    assert frozen.symbols <= today.symbols


def test_the_version_is_the_same_everywhere(today):
    version = today.macros["TENON_VERSION"][1].strip('"')
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
    assert (LIBRARIES / "libtenon.so").resolve().name == f"libtenon.so.{version}"
    assert version.rpartition(".")[0] in RELEASES


def test_the_soname():
    assert "soname: [libtenon.so.0]" in output_of("readelf", "-d", LIBRARIES / "libtenon.so")


def test_the_library_exports_just_the_functions_of_its_header(today):
    assert exports(LIBRARIES / "libtenon.so") == today.symbols - {"tenon_plugin_entry"}


def test_each_plugin_exports_one_symbol():
    plugins = {path.name: exports(path) for path in LIBRARIES.glob("tenon/*.so")}
    assert {"libtenon-cpu.so", "libtenon-interp.so"} <= set(plugins)
    assert plugins == dict.fromkeys(plugins, {"tenon_plugin_entry"})
    assert exports(LIBRARIES / "libtenon-pjrt.so") == {"GetPjrtApi"}


# ---- The comparison itself, on planted changes ---------------------------------------------------


def plant(first, folder, changes):
    shutil.copytree(first.folder / "tenon", folder / "tenon")
    for old, new in changes:
        (header,) = [path for path in folder.glob("tenon/*.h") if old in path.read_text()]
        header.write_text(header.read_text().replace(old, new, 1))
    return Headers(folder)


def at_end(name, text):
    return f"}} {name};", f"{text} }} {name};"


PLANTED = {
    "the code TENON_NOT_FOUND was 3, and is 33": ("NOT_FOUND = 3", "NOT_FOUND = 33"),
    "the code TENON_OP_ABS was 1, and is 999": ("X(ABS, 1,", "X(ABS, 999,"),
    "the value of TENON_MAX_RANK was 32": ("TENON_MAX_RANK 32", "TENON_MAX_RANK 16"),
    "a row has changed in TENON_OPS: ABS": ('"abs", 1', '"abs", 2'),
    "the offset of tenon_address.offset was 8": ("uint64_t memory;", "uint64_t memory, bank;"),
    "tenon_options.threads is no longer int32_t": ("int32_t threads;", "uint32_t threads;"),
    "tenon_plugin.release is no longer": ("(*release)(", "(*release)(int flags, "),
    "tenon_run is no longer": (" tenon_run(", " tenon_run(int flags, "),
    "tenon_text_sink is no longer": ("void tenon_text_sink(", "int tenon_text_sink("),
    "tenon_event_wait is gone": (" tenon_event_wait(", " tenon_event_await("),
    "tenon_node.dot is gone": ("const tenon_dot *dot;", ""),
    "the size of tenon_shape was 16, and is 24": at_end("tenon_shape", "void *more;"),
    "the size of tenon_error was 1024": at_end("tenon_error", "int more;"),
    "the size of tenon_setting was 16": at_end("tenon_setting", "void *more;"),
    "the size of tenon_region was": at_end("tenon_region", "void *more;"),
    "tenon_host.more is new, where nothing": (
        "double (*element_get)",
        "int more; double (*element_get)",
    ),
}


@pytest.mark.parametrize("message", PLANTED)
def test_a_planted_break_is_found(first, tmp_path, message):
    found = breaks(first, plant(first, tmp_path, [PLANTED[message]]))
    assert any(line.startswith(message) for line in found), found


def test_growth_into_the_padding_at_the_end_is_found(first, tmp_path):
    old = plant(first, tmp_path / "old", [at_end("tenon_call", "void *aligned; bool one;")])
    new = plant(old, tmp_path / "new", [at_end("tenon_call", "bool two;")])
    assert breaks(old, new) == ["tenon_call.two is new, but within the old size"]


def test_growth_where_it_is_allowed(first, tmp_path):
    grown = ["tenon_options", "tenon_call", "tenon_plugin", "tenon_plan", "tenon_region"]
    changes = [at_end(name, "void *more;") for name in grown] + [
        at_end("tenon_status", "TENON_LATER = 99,"),
        ("const tenon_dot *dot;", "const tenon_dot *dot; const void *later;"),
        ("define TENON_ABI_VERSION 1", "define TENON_ABI_VERSION 2"),
        ("int32_t threads;", "int threads;"),
        ("#define TENON_MAX_RANK", "TENON_API void tenon_later(void);\n#define TENON_MAX_RANK"),
    ]
    assert breaks(first, plant(first, tmp_path, changes)) == []
