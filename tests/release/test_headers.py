"""The installed headers, each alone, in every language and compiler that may include them."""

import pytest
from conftest import call

STRICT = ["-fsyntax-only", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
PEDANTIC = "-pedantic-errors"
DIALECTS = [
    *((compiler, f"c{year}") for compiler in ("gcc", "clang") for year in (11, 17, "2x")),
    *((compiler, f"c++{year}") for compiler in ("g++", "clang++") for year in (11, 14, 17, 20)),
]

# A macro is checked only where it is used.
USES = {
    "tenon.h": "int rank(void) { return TENON_MAX_RANK; }",
    "plugin.h": """
        bool has(const tenon_host *host) { return TENON_HAS(host, element_set); }
        uint64_t types(void) { return TENON_BASIC_TYPES; }
    """,
}


def check(folder, text, compiler, standard, *flags):
    source = folder / ("use.cpp" if "++" in standard else "use.c")
    source.write_text(text + "\n")
    call(compiler, f"-std={standard}", *STRICT, *flags, source)


@pytest.mark.parametrize("compiler, standard", DIALECTS)
def test_the_public_headers(unpacked, tmp_path, compiler, standard):
    assert {path.name for path in unpacked.glob("include/tenon/*.h")} == set(USES)
    flags = [PEDANTIC, "-Wconversion", "-I", unpacked / "include"]
    for name, use in USES.items():
        text = f"#include <tenon/{name}>\n{use}"
        check(tmp_path, text, compiler, standard, *flags)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_the_headers_of_the_sdk(unpacked, tmp_path, compiler):
    flags = ["-I", unpacked / "include", "-I", unpacked / "include/tenon"]
    names = [path.name for path in unpacked.glob("include/tenon/sdk/*.h")]
    assert "tuner.h" in names
    for name in names:
        include = f'#include "sdk/{name}"'
        if "++" in compiler:
            # They have compound literals, which both compilers take in C++ too.
            check(tmp_path, f'extern "C" {{\n{include}\n}}', compiler, "c++11", *flags)
        else:
            check(tmp_path, include, compiler, "c11", PEDANTIC, *flags)
