#!/usr/bin/env python3
"""How soon JAX starts on Tenon, beside its CPU backend: first uses of operations, and warm calls.

Each measurement has a process of its own, so that nothing is cached. The two take turns, and each
keeps its best. The `tenon` package must be installed.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

UNARY = """abs negative exp log sqrt tanh sin cos floor sign square reciprocal log1p expm1 isnan
    sum mean max min prod argmax var cumsum sort argsort transpose ravel flip tril diag round"""
BINARY = """add subtract multiply divide maximum minimum power arctan2 greater equal matmul
    logaddexp hypot mod"""


def first_uses() -> float:
    import jax
    import jax.numpy as jnp
    import numpy as np

    x = jax.device_put(np.linspace(1, 2, 64 * 64, dtype=np.float32).reshape(64, 64))
    operations: list[Callable[[], Any]] = [
        lambda: jax.nn.softmax(x),
        lambda: jax.nn.relu(x),
        lambda: jnp.concatenate([x, x]),
        lambda: jnp.pad(x, 1),
        lambda: x.astype(jnp.int32),
    ]
    operations += [functools.partial(getattr(jnp, name), x) for name in UNARY.split()]
    operations += [functools.partial(getattr(jnp, name), x, x) for name in BINARY.split()]
    assert len(operations) == 50
    jnp.cbrt(x).block_until_ready()  # what happens once in a process is not an operation's cost
    start = time.perf_counter()
    for operation in operations:
        operation().block_until_ready()
    return (time.perf_counter() - start) * 1e3


def scalar_function(x: Any) -> Any:
    return x * 2 + 1


def warm_call() -> float:
    import jax

    function, x = jax.jit(scalar_function), jax.device_put(1.0)
    times = []
    for _ in range(30):
        start = time.perf_counter()
        for _ in range(1000):
            function(x).block_until_ready()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def call_from_c() -> float:
    """The same program as warm_call's, run by `tenon bench`."""
    import jax

    with tempfile.NamedTemporaryFile("w") as program:
        print(jax.jit(scalar_function).lower(1.0).as_text(), file=program, flush=True)
        words = ["bench", program.name, "--random", "0", "--runs", "100000", "--json"]
        report = subprocess.check_output([sys.executable, "-m", "tenon", *words])
    return float(json.loads(report)["run_ms"]) * 1e3


def measure(platform: str) -> list[float]:
    command = [sys.executable, __file__, "--here"]
    environment = os.environ | {"JAX_PLATFORMS": platform}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return list(json.loads(done.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        print(json.dumps([first_uses(), warm_call(), call_from_c()]))
        return
    turns = [(measure("tenon"), measure("cpu")) for _ in range(options.turns)]
    for index, name in enumerate(["first use of 50 operations, ms", "warm call on a scalar, µs"]):
        ours, theirs = (min(turn[side][index] for turn in turns) for side in (0, 1))
        print(f"{name}: Tenon {ours:.1f}, CPU backend {theirs:.1f}, gain {theirs / ours:.2f}")
    from_c = min(turn[0][2] for turn in turns)
    print(f"that call from C, µs: Tenon {from_c:.2f}, gain {theirs / from_c:.1f}")


if __name__ == "__main__":
    main()
