"""Trains a small convolutional network, written in Flax, with Optax. Nothing here names Tenon:

    JAX_PLATFORMS=tenon python train.py

The task is to tell which way the stripes run in a noisy picture.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

SIZE, DIRECTIONS, BATCH, STEPS = 16, 6, 64, 150
OPTIMIZER = optax.adamw(1e-2)


@jax.jit
def make_batch(key: jax.Array) -> tuple[jax.Array, jax.Array]:
    for_labels, for_phases, for_noise = jax.random.split(key, 3)
    labels = jax.random.randint(for_labels, (BATCH,), 0, DIRECTIONS)
    angles = labels[:, None, None] * jnp.pi / DIRECTIONS
    phases = jax.random.uniform(for_phases, (BATCH, 1, 1), maxval=2 * jnp.pi)
    rows, columns = jnp.mgrid[:SIZE, :SIZE]
    stripes = jnp.sin(1.3 * (rows * jnp.sin(angles) + columns * jnp.cos(angles)) + phases)
    return (stripes + 0.5 * jax.random.normal(for_noise, stripes.shape))[..., None], labels


class Network(nn.Module):
    training: bool

    @nn.compact
    def __call__(self, pictures: jax.Array) -> jax.Array:
        features = nn.Conv(8, (3, 3))(pictures)
        features = nn.BatchNorm(use_running_average=not self.training, momentum=0.9)(features)
        features = nn.max_pool(jax.nn.relu(features), (2, 2), (2, 2))
        features = jax.nn.gelu(nn.Conv(16, (3, 3))(features)).mean(axis=(1, 2))
        features = nn.Dropout(0.1, deterministic=not self.training)(features)
        return nn.Dense(DIRECTIONS)(features)


def loss_of(params: Any, variables: Any, key: jax.Array) -> tuple[jax.Array, Any]:
    """Also gives the new running averages of the batch norm."""
    for_batch, for_dropout = jax.random.split(key)
    pictures, labels = make_batch(for_batch)
    logits, averages = Network(training=True).apply(
        variables | {"params": params}, pictures, rngs=for_dropout, mutable="batch_stats"
    )
    return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(logits, labels)), averages


@jax.jit
def train_step(variables: Any, moments: Any, key: jax.Array) -> tuple[Any, Any, jax.Array]:
    params = variables["params"]
    (loss, averages), gradients = jax.value_and_grad(loss_of, has_aux=True)(params, variables, key)
    updates, moments = OPTIMIZER.update(gradients, moments, params)
    return averages | {"params": optax.apply_updates(params, updates)}, moments, loss


def main() -> None:
    network = Network(training=False)
    pictures, labels = make_batch(jax.random.key(0))
    variables = network.init(jax.random.key(0), pictures)
    moments = OPTIMIZER.init(variables["params"])
    for step in range(1, STEPS + 1):
        variables, moments, loss = train_step(variables, moments, jax.random.key(step))
        if step % 30 == 0:
            print(f"step {step}: loss {loss:.3f}")
    logits = jnp.asarray(network.apply(variables, pictures))
    accuracy = jnp.mean(logits.argmax(axis=1) == labels)
    print(f"{accuracy:.1%} of new pictures are right, on {accuracy.device!r}")


if __name__ == "__main__":
    main()
