#!/usr/bin/env python3
"""Exports spirals.hlo: a program that trains a small network to tell two spirals apart.

From a seed it makes the data and the weights, runs Adam, and returns the final loss, the accuracy
on new points, and the class that the network gives each point of a grid.
"""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

SIZES = [2, 64, 64, 1]
STEPS = 1500


def spirals(key: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
    labels = jnp.arange(count) % 2
    radius = jnp.sqrt(jax.random.uniform(key, (count,), minval=0.01))
    angle = 7 * radius + jnp.pi * labels
    return jnp.stack([radius * jnp.cos(angle), radius * jnp.sin(angle)], 1), labels


def logits(layers: Any, points: jax.Array) -> jax.Array:
    for weights, bias in layers[:-1]:
        points = jnp.tanh(points @ weights + bias)
    weights, bias = layers[-1]
    output: jax.Array = points @ weights + bias
    return output[..., 0]


def loss(layers: Any, points: jax.Array, labels: jax.Array) -> jax.Array:
    return jax.nn.softplus((1 - 2 * labels) * logits(layers, points)).mean()


def train(seed: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    keys = jax.random.split(jax.random.key(seed), len(SIZES) + 1)
    layers = [
        (jax.random.normal(key, (a, b)) * 2 / a**0.5, jnp.zeros(b))
        for key, a, b in zip(keys[2:], SIZES[:-1], SIZES[1:], strict=True)
    ]
    data = spirals(keys[0], 256)

    def adam(_: Any, state: Any) -> Any:
        layers, mean, square = state
        grads = jax.grad(loss)(layers, *data)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
        square = jax.tree.map(lambda v, g: 0.99 * v + 0.01 * g * g, square, grads)
        layers = jax.tree.map(lambda p, m, v: p - 3e-3 * m / (v**0.5 + 1e-8), layers, mean, square)
        return layers, mean, square

    zeros = jax.tree.map(jnp.zeros_like, layers)
    layers = jax.lax.fori_loop(0, STEPS, adam, (layers, zeros, zeros))[0]
    points, labels = spirals(keys[1], 1000)
    accuracy = ((logits(layers, points) > 0) == labels).mean()
    grid = jnp.stack(jnp.meshgrid(jnp.linspace(-1, 1, 56), jnp.linspace(1, -1, 22)), -1)
    return loss(layers, *data), accuracy, logits(layers, grid) > 0


if __name__ == "__main__":
    text = jax.jit(train).lower(jnp.uint32(0)).as_text("hlo")
    Path(__file__).with_name("spirals.hlo").write_text(text)
