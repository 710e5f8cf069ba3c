"""Ten more workloads, from other fields: odd sizes, bf16, f64, integers, and gradients of loops.

Like those of workloads.py they are written the way users write them. Importing this turns on JAX's
64-bit types.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from workloads import Rng, Workload, cross_entropy, integers, normal, weight

jax.config.update("jax_enable_x64", True)


def llama_bf16(rng: Rng) -> Workload:
    length, width, heads, groups, hidden = 197, 384, 6, 2, 1000

    def norm(x: Any) -> Any:
        wide = x.astype(jnp.float32)
        return (wide * lax.rsqrt((wide**2).mean(-1, keepdims=True) + 1e-6)).astype(x.dtype)

    def rotate(x: Any) -> Any:
        rates = 10_000 ** -(jnp.arange(32, dtype=jnp.float32) / 32)
        angles = jnp.arange(length, dtype=jnp.float32)[:, None, None] * rates
        cos, sin = jnp.cos(angles), jnp.sin(angles)
        a, b = jnp.split(x, 2, -1)
        return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], -1).astype(x.dtype)

    def forward(layers: Any, x: Any) -> Any:
        for wq, wk, wv, out, gate, up, down in layers:
            q, k, v = ((norm(x) @ w).reshape(length, -1, 64) for w in (wq, wk, wv))
            mixed = jax.nn.dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
            x = x + mixed.reshape(length, width) @ out
            x = x + (jax.nn.silu(norm(x) @ gate) * (norm(x) @ up)) @ down
        return x.astype(jnp.float32)

    shapes = [(width, n * 64) for n in (heads, groups, groups, heads)]
    shapes += [(width, hidden), (width, hidden), (hidden, width)]
    arguments = (
        [[weight(rng, *shape) for shape in shapes] for _ in range(2)],
        normal(rng, length, width),
    )
    return Workload(
        forward, jax.tree.map(lambda a: a.astype(jnp.bfloat16), arguments), tolerance=3e-2
    )


def mobilenet_nchw(rng: Rng) -> Workload:
    def convolve(x: Any, kernel: Any, stride: int = 1, groups: int = 1) -> Any:
        y = lax.conv_general_dilated(
            x, kernel, (stride, stride), "SAME", feature_group_count=groups
        )
        return jnp.clip(y, 0, 6)

    def forward(stem: Any, blocks: Any, x: Any) -> Any:
        x = convolve(x, stem, 2)
        for depthwise, pointwise in blocks:
            stride = len(pointwise) // len(depthwise)
            x = convolve(convolve(x, depthwise, stride, len(depthwise)), pointwise)
        return x.mean((2, 3))

    def kernel(*shape: int) -> np.ndarray:
        return normal(rng, *shape, scale=float(np.prod(shape[1:]) / 2) ** -0.5)

    widths = [24, 24, 48, 48, 96, 96, 192]
    blocks = [(kernel(a, 1, 3, 3), kernel(b, a, 1, 1)) for a, b in zip(widths, widths[1:])]
    return Workload(forward, (kernel(24, 3, 3, 3), blocks, normal(rng, 3, 3, 161, 161)))


def poisson_f64(rng: Rng) -> Workload:
    def laplacian(u: Any) -> Any:
        p = jnp.pad(u, 1)
        return 4 * u - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]

    def solve(source: Any) -> Any:
        return jax.scipy.sparse.linalg.cg(laplacian, source, maxiter=60)[0]

    return Workload(solve, (rng.standard_normal((301, 299)),), tolerance=1e-9)


def lennard_jones_f64(rng: Rng) -> Workload:
    side, count = 9.9, 9**3

    def energy(positions: Any) -> Any:
        apart = positions[:, None] - positions
        apart -= side * jnp.round(apart / side)
        squares = (apart**2).sum(-1) + jnp.eye(count) * 1e6
        return jnp.where(squares < 9, 2 * (squares**-6 - squares**-3), 0).sum()

    def step(positions: Any, velocities: Any) -> Any:
        value, gradient = jax.value_and_grad(energy)(positions)
        velocities = velocities - 0.002 * gradient
        return (positions + 0.002 * velocities) % side, velocities, value

    lattice = 1.1 * np.indices((9, 9, 9)).reshape(3, -1).T + rng.uniform(0.2, 0.3, (count, 3))
    return Workload(step, (lattice, rng.standard_normal((count, 3))), (0, 1), tolerance=1e-9)


def game_of_life(rng: Rng) -> Workload:
    def generation(_: Any, board: Any) -> Any:
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        around = sum(jnp.roll(board, shift, (0, 1)) for shift in shifts)
        return ((around == 3) | (board == 1) & (around == 2)).astype(board.dtype)

    board = integers(rng, 2, 777, 1001).astype(np.uint8)
    return Workload(lambda board: lax.fori_loop(0, 20, generation, board), (board,), (0,))


def edit_distance(rng: Rng) -> Workload:
    def distance(first: Any, second: Any) -> Any:
        columns = jnp.arange(len(second) + 1, dtype=jnp.int32)

        def next_row(row: Any, letter: Any) -> Any:
            best = jnp.minimum(row[1:] + 1, row[:-1] + (second != letter))
            best = jnp.concatenate([row[:1] + 1, best])
            return lax.cummin(best - columns) + columns, None

        return lax.scan(next_row, columns, first)[0][-1]

    return Workload(jax.vmap(distance), (integers(rng, 4, 100, 211), integers(rng, 4, 100, 257)))


def gru_gradient(rng: Rng) -> Workload:
    def loss(params: Any, xs: Any, labels: Any) -> Any:
        def cell(h: Any, x: Any) -> Any:
            reset, keep = jnp.split(jax.nn.sigmoid(jnp.hstack([x, h]) @ params["gates"]), 2, -1)
            h = keep * h + (1 - keep) * jnp.tanh(jnp.hstack([x, reset * h]) @ params["new"])
            return h, h

        states = lax.scan(cell, jnp.zeros((xs.shape[1], 100), xs.dtype), xs)[1]
        return cross_entropy(states @ params["out"], labels)

    params = {
        "gates": weight(rng, 139, 200),
        "new": weight(rng, 139, 100),
        "out": weight(rng, 100, 29),
    }
    return Workload(
        jax.value_and_grad(loss), (params, normal(rng, 120, 20, 39), integers(rng, 29, 120, 20))
    )


def hidden_markov(rng: Rng) -> Workload:
    def likelihood(params: Any, sequences: Any) -> Any:
        moves, emissions = map(jax.nn.log_softmax, params)

        def forward(belief: Any, symbols: Any) -> Any:
            return jax.nn.logsumexp(belief[:, :, None] + moves, 1) + emissions[:, symbols].T, None

        start = emissions[:, sequences[0]].T
        return jax.nn.logsumexp(lax.scan(forward, start, sequences[1:])[0], 1).sum()

    params = normal(rng, 45, 45), normal(rng, 45, 300)
    return Workload(
        jax.value_and_grad(likelihood), (params, integers(rng, 300, 150, 12)), tolerance=1e-3
    )


def graph_attention(rng: Rng) -> Workload:
    nodes, edges = 10_007, 90_001

    def forward(layers: Any, x: Any, senders: Any, receivers: Any) -> Any:
        for w, source, target in layers:
            x = x @ w
            scores = jax.nn.leaky_relu((x @ source)[senders] + (x @ target)[receivers])
            weights = jnp.exp(scores - jax.ops.segment_max(scores, receivers, nodes)[receivers])
            weights /= jax.ops.segment_sum(weights, receivers, nodes)[receivers]
            x = jax.nn.elu(jax.ops.segment_sum(weights[:, None] * x[senders], receivers, nodes))
        return x

    layers = [(weight(rng, 50, 50), weight(rng, 50) / 7, weight(rng, 50) / 7) for _ in range(2)]
    links = integers(rng, nodes, edges), integers(rng, nodes, edges)
    return Workload(forward, (layers, normal(rng, nodes, 50), *links))


def mel_spectrogram(rng: Rng) -> Workload:
    def features(sound: Any, filters: Any) -> Any:
        sound = sound[:, 1:] - 0.97 * sound[:, :-1]
        starts = jnp.arange(0, sound.shape[1] - 400, 160)
        frames = sound[:, starts[:, None] + jnp.arange(400)] * np.hanning(400).astype(np.float32)
        mel = jnp.log(jnp.abs(jnp.fft.rfft(frames, 512)) ** 2 @ filters + 1e-6)
        return (mel - mel.mean(1, keepdims=True)) / mel.std(1, keepdims=True)

    return Workload(features, (normal(rng, 6, 80_000), np.abs(normal(rng, 257, 80))))


WORKLOADS = [
    llama_bf16, mobilenet_nchw, poisson_f64, lennard_jones_f64, game_of_life, edit_distance,
    gru_gradient, hidden_markov, graph_attention, mel_spectrogram,
]  # fmt: skip
