#!/usr/bin/env python3
"""Runs bench-gemm, times XLA on the same products, and holds Tenon to the faster peer."""

import argparse
import statistics
import subprocess
import time

import jax
import jax.numpy as jnp

ROUNDS, ROUND_SECONDS = 5, 0.1  # as in gemm.c


def xla_rate(batch: int, m: int, n: int, k: int, forms: str) -> float:
    left, right = ("km" if forms[0] == "T" else "mk"), ("nk" if forms[1] == "T" else "kn")
    sizes, lead = {"b": batch, "m": m, "n": n, "k": k}, "b" if batch > 1 else ""
    a, b = (jnp.ones([sizes[axis] for axis in lead + axes]) for axes in (left, right))
    product = jax.jit(lambda a, b: jnp.einsum(f"{lead}{left},{lead}{right}->{lead}mn", a, b))
    product(a, b).block_until_ready()
    best, end = float("inf"), time.perf_counter() + ROUNDS * ROUND_SECONDS
    while (start := time.perf_counter()) < end:
        product(a, b).block_until_ready()
        best = min(best, time.perf_counter() - start)
    return 2e-9 * batch * m * n * k / best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench-gemm", default="build/bin/bench-gemm", metavar="PATH")
    lines = subprocess.check_output([parser.parse_args().bench_gemm], text=True).splitlines()
    print(lines[0], "batch     m     n     k      Tenon OpenBLAS      XLA   ratio", sep="\n")
    ratios = []
    for line in lines[2:-1]:
        *sizes, forms, ours, openblas, _ = line.split()
        batch, m, n, k = map(int, sizes)
        xla = xla_rate(batch, m, n, k, forms)
        ratios.append(float(ours) / max(float(openblas), xla))
        rates = f"{ours:>7} {openblas:>8} {xla:8.1f}"
        print(f"{batch:5} {m:5} {n:5} {k:5} {forms} {rates} {ratios[-1]:7.2f}")
    print(f"geometric mean, to the faster peer: {statistics.geometric_mean(ratios):.2f}")
    print(f"to OpenBLAS alone: {lines[-1].split()[-1]}")


if __name__ == "__main__":
    main()
