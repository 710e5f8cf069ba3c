#!/usr/bin/env python3
"""Compiles programs of 100,000 instructions, and prints the time and the peak memory of each."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ARRAY = "f32[64,64]"
DOT_DIMENSIONS = ", lhs_contracting_dims={1}, rhs_contracting_dims={0}"
OPERATIONS = ["add", "multiply", "maximum", "subtract"]


def chain(count: int) -> Iterator[str]:
    """Every tenth is a product, which nothing fuses through."""
    yield f"ENTRY e {{ v0 = {ARRAY} parameter(0) w = {ARRAY} parameter(1)"
    for i in range(1, count):
        operation = (
            f"dot(v{i - 1}, w){DOT_DIMENSIONS}"
            if i % 10 == 0
            else f"{OPERATIONS[i % 4]}(v{i - 1}, w)"
        )
        yield f"v{i} = {ARRAY} {operation}"
    yield "}"


def tangle(count: int) -> Iterator[str]:
    """A chain in which three instructions in four are loops of their own."""
    yield "add { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b) }"
    yield f"ENTRY e {{ v0 = {ARRAY} parameter(0) z = f32[] constant(0)"
    for i in range(1, count // 4):
        yield f"d{i} = {ARRAY} dot(v{i - 1}, v0){DOT_DIMENSIONS}"
        yield f"s{i} = f32[64] reduce(d{i}, z), dimensions={{1}}, to_apply=add"
        yield f"b{i} = {ARRAY} broadcast(s{i}), dimensions={{1}} v{i} = {ARRAY} divide(d{i}, b{i})"
    yield "}"


def fan(count: int) -> Iterator[str]:
    """Every branch is a result."""
    width = count // 4
    yield f"ENTRY e {{ x = {ARRAY} parameter(0)"
    for i in range(width):
        yield f"c{i} = f32[] constant({i}) b{i} = {ARRAY} broadcast(c{i}), dimensions={{}}"
        yield f"m{i} = {ARRAY} multiply(x, b{i}) t{i} = {ARRAY} tanh(m{i})"
    yield f"r = ({', '.join([ARRAY] * width)}) tuple({', '.join(f't{i}' for i in range(width))}) }}"


def loop(count: int) -> Iterator[str]:
    """Each of 5,000 elements of state is made from itself and its neighbour."""
    width = 5000
    depth = count // width - 2
    state = f"(s32[], {', '.join([ARRAY] * width)})"
    counter = f"s = {state} parameter(0) i = s32[] get-tuple-element(s), index=0"
    yield f"test {{ {counter} n = s32[] constant(99) r = pred[] compare(i, n), direction=LT }}"
    yield f"step {{ {counter} one = s32[] constant(1) j = s32[] add(i, one)"
    for k in range(width):
        yield f"v{k}.0 = {ARRAY} get-tuple-element(s), index={k + 1}"
    for k in range(width):
        for d in range(depth):
            yield f"v{k}.{d + 1} = {ARRAY} {OPERATIONS[d % 4]}(v{k}.{d}, v{(k + 1) % width}.0)"
    yield f"r = {state} tuple(j, {', '.join(f'v{k}.{depth}' for k in range(width))}) }}"
    yield "ENTRY e { z = s32[] constant(0)"
    for k in range(width):
        yield f"p{k} = {ARRAY} parameter({k})"
    yield f"s = {state} tuple(z, {', '.join(f'p{k}' for k in range(width))})"
    yield f"w = {state} while(s), condition=test, body=step }}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", default="build/bin/tenon", help="path of the tenon command")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--instructions", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="folder that keeps the programs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for write in (chain, tangle, fan, loop):
            path = Path(options.keep or scratch) / f"{write.__name__}.hlo"
            path.write_text("\n".join(write(options.instructions)))
            start = time.perf_counter()
            command = [options.tenon, "plan", path, "--device", options.device]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{write.__name__} failed")
            seconds = time.perf_counter() - start
            print(f"{write.__name__:6} {seconds:.2f} s {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
