"""The tarball and the .deb, and projects that build against what they hold."""

import json
import re

import pytest
from conftest import (
    BUILD,
    ROOT,
    build,
    call,
    check_demo,
    copy_outside_project,
    package,
    pkg_config,
    plugins_in,
)


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    call("dpkg-deb", "--extract", package("*.deb"), folder)
    return folder / "usr"


@pytest.fixture(params=["unpacked", "extracted"], ids=["tarball", "deb"])
def prefix(request):
    return request.getfixturevalue(request.param)


def libraries_of(prefix):
    return next(prefix.rglob("libtenon.so")).parent


def test_the_command_runs_the_demo_with_its_own_plugins(prefix):
    tenon, program = prefix / "bin/tenon", prefix / "share/tenon/examples/spirals.hlo"
    plugins = json.loads(call(tenon, "devices", "--json"))["plugins"]
    assert {plugin["name"] for plugin in plugins} == plugins_in(BUILD / "lib")
    assert all(plugin["library"].startswith(str(prefix)) for plugin in plugins)
    assert all(plugin["abi_version"] for plugin in plugins)
    report = json.loads(call(tenon, "run", program, "--random", 1, "--json"))
    assert report["results"][1]["values"] > 0.95


def test_the_demo_builds_by_pkg_config(prefix, tmp_path):
    examples = prefix / "share/tenon/examples"
    call("cc", examples / "embed.c", *pkg_config(prefix, "tenon"), "-o", tmp_path / "embed")
    libraries = libraries_of(prefix)
    check_demo(tmp_path / "embed", program=examples / "spirals.hlo", LD_LIBRARY_PATH=libraries)


def test_the_licence_and_the_manual_are_there(prefix):
    for file in [ROOT / "LICENSE", ROOT / "README.md", *ROOT.glob("docs/*")]:
        installed = prefix / "share/doc/tenon" / file.relative_to(ROOT)
        assert installed.read_bytes() == file.read_bytes()


def test_no_file_leads_back_to_the_build(prefix):
    for file in filter(lambda path: path.is_file(), prefix.rglob("*")):
        if file.read_bytes().startswith(b"\x7fELF"):
            paths = re.findall(r"r\w*path: \[(.*)\]", call("readelf", "-d", file))
            for folder in ":".join(paths).split(":") if paths else []:
                assert folder.startswith(("/", "$ORIGIN")), file
                assert not folder.startswith((str(ROOT), str(BUILD))), file


def test_the_deb_depends_on_what_it_links():
    depends = call("dpkg-deb", "--field", package("*.deb"), "Depends")
    names = [re.match(r"[a-z]+", entry)[0] for entry in depends.split(", ")]
    assert sorted(names) == ["libc", "libjansson", "libzip"]


def test_the_deb_is_roots_and_for_all_to_read():
    for line in call("dpkg-deb", "--contents", package("*.deb")).splitlines():
        assert re.match(r"(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/", line)


def test_a_project_by_find_package(unpacked, tmp_path):
    folder = tmp_path / "build"
    flags = [f"-DCMAKE_PREFIX_PATH={unpacked}", "-DCMAKE_BUILD_TYPE=Debug"]
    build(copy_outside_project(tmp_path), folder, *flags)
    check_demo(folder / "demo")
    assert call(folder / "square", "outsider", TENON_PLUGIN_PATH=folder / "plugins.d") == "1 4 9\n"


def test_find_package_where_lib_is_a_link(extracted, tmp_path):
    (tmp_path / "lib").symlink_to(extracted / "lib")
    build(copy_outside_project(tmp_path), tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path}")
    check_demo(tmp_path / "build/demo")


def test_a_project_by_pkg_config(unpacked, tmp_path):
    source = copy_outside_project(tmp_path)
    square, plugin = tmp_path / "square", tmp_path / "libtenon-outsider.so"
    call("c++", source / "square.cpp", *pkg_config(unpacked, "tenon"), "-o", square)
    flags = ["-shared", "-fPIC", *pkg_config(unpacked, "tenon-sdk")]
    call("cc", source / "plugin.c", *flags, "-o", plugin)
    found = {"LD_LIBRARY_PATH": libraries_of(unpacked), "TENON_PLUGIN_PATH": source}
    assert call(square, "outsider", **found) == "1 4 9\n"
