"""Compares two versions of the public headers.

clang's syntax tree says what a version declares. A program written from the older tree is then
built against each version, and prints every offset, size, code and constant.
"""

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

# These change with a release, by design.
VERSIONS = {"TENON_VERSION", "TENON_ABI_VERSION"}

# What the types alone do not say: the first is indexed, and the others, though they are in tenon.h,
# are filled in by plugins.
NEVER_GROW = {"tenon_setting"}
FROM_PLUGINS = {"tenon_trial", "tenon_tuning", "tenon_function"}


def output_of(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def children(node, *kinds):
    return [child for child in node.get("inner", []) if child.get("kind") in kinds]


def types_by_name(nodes):
    return {node["name"]: node["type"]["qualType"] for node in nodes if "name" in node}


class Headers:
    """What `tenon/plugin.h` in a folder declares, with the `tenon.h` that it includes."""

    def __init__(self, folder):
        self.folder = folder
        clang = ["clang", "-std=c17", "-xc", folder / "tenon/plugin.h"]
        tree = json.loads(output_of(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
        tree["inner"] = [node for node in tree["inner"] if node.get("name", "")[:6] == "tenon_"]
        functions = children(tree, "FunctionDecl")
        self.functions = types_by_name(functions)
        self.symbols = {node["name"] for node in functions if node.get("storageClass") != "static"}
        self.typedefs = types_by_name(children(tree, "TypedefDecl"))
        self.enums = {
            node["name"]: list(types_by_name(children(node, "EnumConstantDecl")))
            for node in children(tree, "EnumDecl")
        }
        records = [node for node in children(tree, "RecordDecl") if "completeDefinition" in node]
        self.structs = {
            node["name"]: types_by_name(children(node, "FieldDecl")) for node in records
        }
        self.union_members = {
            node["name"]: types_by_name(
                field for union in children(node, "RecordDecl") for field in union["inner"]
            )
            for node in records
        }
        definitions = output_of(*clang, "-E", "-dM")
        found = re.findall(r"^#define (TENON_\w+)(\([^)]*\))? ?(.*)", definitions, re.M)
        self.macros = {name: (parameters, body) for name, parameters, body in found}
        self.abi_version = int(self.macros["TENON_ABI_VERSION"][1])
        own = re.findall(r"struct (\w+) {", (folder / "tenon/plugin.h").read_text())
        self.of_plugins = FROM_PLUGINS | set(own)

    def names(self):
        codes = (code for codes in self.enums.values() for code in codes)
        members = (f"{name}.{member}" for name in self.structs for member in self.members(name))
        return {*self.functions, *self.typedefs, *self.macros, *codes, *members}

    def members(self, struct):
        return self.structs[struct] | self.union_members[struct]

    def carries_size(self, struct):
        return next(iter(self.structs[struct])) == "size"

    def may_grow(self, struct, abi_version):
        """Without a size it must be reached only by const pointers, and by no older plugin."""
        if self.carries_size(struct):
            return True
        if struct in NEVER_GROW or (struct in self.of_plugins and abi_version <= self.abi_version):
            return False
        types = [*self.functions.values()]
        types += [type for type in self.typedefs.values() if not type.startswith("struct ")]
        types += [type for name in self.structs for type in self.members(name).values()]
        rest = re.sub(rf"const (struct )?{struct} \*", "", " ".join(types))
        return not re.search(rf"\b{struct}\b", rest)

    def questions(self):
        """Each fact's name, and an expression in C for it."""
        for name, type in (self.functions | self.typedefs).items():
            yield f"{name} is {type}", f"IS({name}, {type})"
        for name, codes in self.enums.items():
            yield f"the size of {name}", f"sizeof({name})"
            yield from ((f"the code {code}", code) for code in codes)
        for name in self.structs:
            yield f"the size of {name}", f"sizeof({name})"
            yield f"the alignment of {name}", f"_Alignof({name})"
            for member, type in self.members(name).items():
                yield f"the offset of {name}.{member}", f"offsetof({name}, {member})"
                yield f"the size of {name}.{member}", f"sizeof((({name} *)0)->{member})"
                yield f"{name}.{member} is {type}", f"IS((({name} *)0)->{member}, {type})"
        for name, (parameters, body) in self.macros.items():
            if body and not parameters and "__attribute__" not in body and name not in VERSIONS:
                yield f"the value of {name}", name

    def rows(self):
        """Those of the tables, such as TENON_OPS, with no white space."""
        return {
            f"{name}: {row.replace(' ', '')}"
            for name, (parameters, body) in self.macros.items()
            if parameters == "(X)"
            for row in re.findall(r"\bX\((.*?)\)", body)
        }


PROBE = """#include <stdio.h>
#include "tenon/plugin.h"
#define IS(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)
int main(void) {
"""


@functools.cache
def measure(folder, questions):
    lines = [f'printf("%lld\\n", (long long)({expression}));\n' for _, expression in questions]
    with tempfile.TemporaryDirectory() as temporary:
        source, probe = Path(temporary, "probe.c"), Path(temporary, "probe")
        source.write_text(PROBE + "".join(lines) + "}\n")
        output_of("cc", "-std=c17", "-I", folder, source, "-o", probe)
        answers = output_of(probe).split()
    return {fact: int(answer) for (fact, _), answer in zip(questions, answers, strict=True)}


def changed_facts(old, new):
    questions = tuple(old.questions())
    before, after = measure(old.folder, questions), measure(new.folder, questions)
    may_rise = {
        f"the size of {name}" for name in old.structs if old.may_grow(name, new.abi_version)
    }
    for fact, value in before.items():
        if after[fact] == value or (fact in may_rise and after[fact] > value):
            continue
        if " is " in fact:
            yield fact.replace(" is ", " is no longer ")
        else:
            yield f"{fact} was {value}, and is {after[fact]}"


def misplaced_members(old, new):
    """Those that move nothing, since they lie in what was padding, which may hold anything."""
    for name, members in old.structs.items():
        for position, member in enumerate(new.structs[name]):
            if member in members:
                continue
            if position < len(members) or not old.may_grow(name, new.abi_version):
                yield f"{name}.{member} is new, where nothing may be added"
            elif old.carries_size(name):
                size = measure(old.folder, tuple(old.questions()))[f"the size of {name}"]
                if measure(new.folder, (("at", f"offsetof({name}, {member})"),))["at"] < size:
                    yield f"{name}.{member} is new, but within the old size"


def breaks(old, new):
    """How the new headers break what was built or written against the old ones."""
    gone = [f"{name} is gone" for name in sorted(old.names() - new.names())]
    if gone:
        return gone
    rows = [f"a row has changed in {row}" for row in sorted(old.rows() - new.rows())]
    return [*changed_facts(old, new), *misplaced_members(old, new), *rows]
