"""GPT-2 in plain JAX, one token at a time, with a key/value cache."""

import json
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
from safetensors.numpy import load_file

# By their names in the checkpoint, such as "h.0.attn.c_attn.weight".
Weights = dict[str, jax.Array]
# Each layer's keys and values: (heads, positions, head size).
Cache = list[tuple[jax.Array, jax.Array]]


@dataclass(frozen=True)
class Config:
    layers: int
    heads: int
    width: int
    positions: int
    epsilon: float


def load_config(folder: Path) -> Config:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    assumed = {
        "model_type": "gpt2",
        "activation_function": "gelu_new",
        "scale_attn_weights": True,
        "scale_attn_by_inverse_layer_idx": False,
        "tie_word_embeddings": True,
    }
    for key, value in assumed.items():
        if config.get(key, value) != value:
            raise ValueError(f"{folder} has {key} = {config[key]}, where GPT-2 has {value}")
    keys = ["n_layer", "n_head", "n_embd", "n_positions", "layer_norm_epsilon"]
    return Config(*(config[key] for key in keys))


def load_weights(folder: Path) -> Weights:
    """Leaves out the causal masks and the copy of the embedding that some checkpoints hold."""
    return {
        name.removeprefix("transformer."): jnp.asarray(array, jnp.float32)
        for name, array in load_file(folder / "model.safetensors").items()
        if not name.endswith((".attn.bias", ".attn.masked_bias", "lm_head.weight"))
    }


def empty_cache(config: Config) -> Cache:
    shape = (config.heads, config.positions, config.width // config.heads)
    return [(jnp.zeros(shape), jnp.zeros(shape)) for _ in range(config.layers)]


def next_logits(
    config: Config, weights: Weights, cache: Cache, token: jax.Array, position: jax.Array
) -> tuple[jax.Array, Cache]:
    """Adds the token to the cache, and scores each token that could follow it."""

    def norm(name: str, x: jax.Array) -> jax.Array:
        x = (x - x.mean()) * jax.lax.rsqrt(x.var() + config.epsilon)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][token] + weights["wpe.weight"][position]
    is_seen = jnp.arange(config.positions) <= position
    new_cache = []
    for layer, (keys, values) in enumerate(cache):
        block = f"h.{layer}"
        projected = dense(f"{block}.attn.c_attn", norm(f"{block}.ln_1", x))
        query, key, value = projected.reshape(3, config.heads, -1)
        keys = jax.lax.dynamic_update_index_in_dim(keys, key, position, axis=1)
        values = jax.lax.dynamic_update_index_in_dim(values, value, position, axis=1)
        new_cache.append((keys, values))

        scores = jnp.einsum("hd,hpd->hp", query, keys) / query.shape[-1] ** 0.5
        attention = jax.nn.softmax(jnp.where(is_seen, scores, -jnp.inf))
        x += dense(f"{block}.attn.c_proj", jnp.einsum("hp,hpd->hd", attention, values).ravel())
        hidden = jax.nn.gelu(dense(f"{block}.mlp.c_fc", norm(f"{block}.ln_2", x)))
        x += dense(f"{block}.mlp.c_proj", hidden)
    return weights["wte.weight"] @ norm("ln_f", x), new_cache
