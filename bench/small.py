"""The 15 workloads at sizes that the simulated GPUs and reference mode get through quickly."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import workloads
from workloads import Rng, Workload, block_weights, integers, normal, weight


def shrunk(arguments: Callable[[Rng], tuple[Any, ...]]) -> Callable[[Rng], Workload]:
    """The workload that has the decorated function's name, on that function's arguments."""

    @functools.wraps(arguments)
    def build(rng: Rng) -> Workload:
        whole: Workload = getattr(workloads, arguments.__name__)(rng)
        return whole._replace(arguments=arguments(rng))

    return build


@shrunk
def mlp_adam(rng: Rng) -> tuple[Any, ...]:
    params = [(weight(rng, a, b), normal(rng, b)) for a, b in [(50, 64), (64, 64), (64, 10)]]
    first = jax.tree.map(np.zeros_like, params)
    second = jax.tree.map(lambda p: np.full_like(p, 1e-4), params)
    return params, first, second, normal(rng, 24, 50), integers(rng, 10, 24)


@shrunk
def gpt_prefill(rng: Rng) -> tuple[Any, ...]:
    return normal(rng, 100, 128), [block_weights(rng, 128)], integers(rng, 100, 1, 20)


@shrunk
def gpt_decode(rng: Rng) -> tuple[Any, ...]:
    cache = normal(rng, 1, 2, 1024, 8, 64)
    return cache, normal(rng, 100, 512), [block_weights(rng, 512)], np.int32(17), np.int32(700)


@shrunk
def gpt_train(rng: Rng) -> tuple[Any, ...]:
    blocks = jax.tree.map(lambda *p: np.stack(p), *[block_weights(rng, 64) for _ in range(2)])
    params = {"embedding": normal(rng, 50, 64, scale=0.1), "blocks": blocks}
    return params, integers(rng, 50, 2, 9)


@shrunk
def resnet(rng: Rng) -> tuple[Any, ...]:
    stages = [
        (weight(rng, 3, 3, a, b), weight(rng, 3, 3, b, b), weight(rng, 1, 1, a, b))
        + (1 + normal(rng, b, scale=0.1), normal(rng, b, scale=0.1))
        for a, b in [(8, 8), (8, 16)]
    ]
    return weight(rng, 7, 7, 3, 8), stages, weight(rng, 16, 10), normal(rng, 2, 24, 24, 3)


@shrunk
def cnn_train(rng: Rng) -> tuple[Any, ...]:
    params = [weight(rng, 3, 3, 3, 8), weight(rng, 3, 3, 8, 8), weight(rng, 72, 10)]
    return params, normal(rng, 4, 12, 12, 3), integers(rng, 10, 4)


@shrunk
def lstm(rng: Rng) -> tuple[Any, ...]:
    return weight(rng, 32, 64), normal(rng, 64), normal(rng, 50, 8, 16)


@shrunk
def heat_stencil(rng: Rng) -> tuple[Any, ...]:
    return (normal(rng, 40, 52),)


@shrunk
def kmeans(rng: Rng) -> tuple[Any, ...]:
    centres = normal(rng, 8, 32, scale=4)
    return centres, centres[integers(rng, 8, 500)] + normal(rng, 500, 32)


@shrunk
def nbody(rng: Rng) -> tuple[Any, ...]:
    return normal(rng, 100, 3), normal(rng, 100, 3), np.abs(normal(rng, 100))


def monte_carlo(rng: Rng) -> Workload:
    """Its sizes are inside its function, so that is written again."""

    def price(key: Any, strikes: Any) -> Any:
        steps = jax.random.normal(key, (100, 128), jnp.float32)
        average = (100 * jnp.exp(jnp.cumsum(0.02 * steps, 1))).mean(1)
        return jnp.maximum(average[:, None] - strikes, 0).mean(0)

    return workloads.monte_carlo(rng)._replace(function=price)


@shrunk
def rank_logits(rng: Rng) -> tuple[Any, ...]:
    return (normal(rng, 3, 2500, scale=3),)


@shrunk
def norm_softmax(rng: Rng) -> tuple[Any, ...]:
    return normal(rng, 50, 256), normal(rng, 256)


@shrunk
def embedding_update(rng: Rng) -> tuple[Any, ...]:
    return normal(rng, 300, 64), integers(rng, 300, 40, 16), normal(rng, 40, 64)


WORKLOADS = [
    mlp_adam, gpt_prefill, gpt_decode, gpt_train, resnet, cnn_train, lstm, heat_stencil,
    workloads.pendulum_rk4, kmeans, nbody, monte_carlo, rank_logits, norm_softmax, embedding_update,
]  # fmt: skip
