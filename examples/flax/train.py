"""Trains a small convolutional network, written in Flax, with Optax. Nothing here names Tenon:

    JAX_PLATFORMS=tenon python train.py

The task is to tell which way the stripes run in a noisy picture.
"""

import jax
import jax.numpy as jnp
import optax
from flax import nnx

SIZE, DIRECTIONS, BATCH, STEPS = 16, 6, 64, 150


@jax.jit
def make_batch(key: jax.Array) -> tuple[jax.Array, jax.Array]:
    for_labels, for_phases, for_noise = jax.random.split(key, 3)
    labels = jax.random.randint(for_labels, (BATCH,), 0, DIRECTIONS)
    angles = labels[:, None, None] * jnp.pi / DIRECTIONS
    phases = jax.random.uniform(for_phases, (BATCH, 1, 1), maxval=2 * jnp.pi)
    rows, columns = jnp.mgrid[:SIZE, :SIZE]
    stripes = jnp.sin(1.3 * (rows * jnp.sin(angles) + columns * jnp.cos(angles)) + phases)
    return (stripes + 0.5 * jax.random.normal(for_noise, stripes.shape))[..., None], labels


class Network(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.first = nnx.Conv(1, 8, (3, 3), rngs=rngs)
        self.norm = nnx.BatchNorm(8, momentum=0.9, rngs=rngs)
        self.second = nnx.Conv(8, 16, (3, 3), rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.last = nnx.Linear(16, DIRECTIONS, rngs=rngs)

    def __call__(self, pictures: jax.Array) -> jax.Array:
        features = nnx.max_pool(jax.nn.relu(self.norm(self.first(pictures))), (2, 2), (2, 2))
        features = jax.nn.gelu(self.second(features)).mean(axis=(1, 2))
        return self.last(self.dropout(features))


def loss_of(network: Network, pictures: jax.Array, labels: jax.Array) -> jax.Array:
    return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(network(pictures), labels))


@nnx.jit
def train_step(network: Network, optimizer: nnx.Optimizer[Network], key: jax.Array) -> jax.Array:
    loss, gradients = nnx.value_and_grad(loss_of)(network, *make_batch(key))
    optimizer.update(network, gradients)
    return jnp.asarray(loss)


def main() -> None:
    network = Network(nnx.Rngs(0))
    optimizer = nnx.Optimizer(network, optax.adamw(1e-2), wrt=nnx.Param)
    for step in range(1, STEPS + 1):
        loss = train_step(network, optimizer, jax.random.key(step))
        if step % 30 == 0:
            print(f"step {step}: loss {loss:.3f}")
    network.eval()  # type: ignore[no-untyped-call]
    pictures, labels = make_batch(jax.random.key(0))
    accuracy = jnp.mean(network(pictures).argmax(axis=1) == labels)
    print(f"{accuracy:.1%} of new pictures are right, on {accuracy.device!r}")


if __name__ == "__main__":
    main()
