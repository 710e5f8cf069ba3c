#!/usr/bin/env python3
"""Exports GPT-2 for generate.c, or generates the same tokens with JAX, to compare."""

import argparse
import dataclasses
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from model import Cache, Config, Weights, empty_cache, load_config, load_weights, next_logits
from safetensors.numpy import save_file


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download  # a folder needs no such package

    return Path(snapshot_download(name, allow_patterns=["config.json", "model.safetensors"]))


def jit_step(config: Config) -> jax.stages.Wrapped:
    # generate.c finds the parameters by these names.
    def step(
        weights: Weights, cache: Cache, token: jax.Array, position: jax.Array
    ) -> tuple[jax.Array, Cache]:
        logits, cache = next_logits(config, weights, cache, token, position)
        return logits.argmax(), cache

    return jax.jit(step, donate_argnames="cache")


def export(config: Config, weights: Weights, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    zero = jnp.int32(0)
    exported = jax.export.export(jit_step(config))(weights, empty_cache(config), zero, zero)
    (folder / "step.jax").write_bytes(exported.serialize())
    # The published file's tensors are not aligned, so they could not be used in place.
    save_file({name: np.asarray(w) for name, w in weights.items()}, folder / "weights.safetensors")


def generate(config: Config, weights: Weights, prompt: list[int], count: int) -> None:
    if len(prompt) + count > config.positions:
        raise ValueError(f"there is room for {config.positions} tokens, with the prompt")
    vocabulary = len(weights["wte.weight"])
    if not all(0 <= token < vocabulary for token in prompt):
        raise ValueError(f"a token is a number from 0 to {vocabulary - 1}")
    step, cache = jit_step(config), empty_cache(config)
    for position, token in enumerate(prompt[:-1]):
        _, cache = step(weights, cache, np.int32(token), np.int32(position))
    # Compiling is not timed, even if the prompt is one token.
    jax.block_until_ready((cache, step(weights, empty_cache(config), np.int32(0), np.int32(0))))

    tokens = list(prompt)
    start = time.perf_counter()
    for _ in range(count):
        chosen, cache = step(weights, cache, np.int32(tokens[-1]), np.int32(len(tokens) - 1))
        tokens.append(int(chosen))
    seconds = time.perf_counter() - start
    print(*tokens[len(prompt) :])
    print(f"{count / seconds:.1f} tokens a second", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", default="openai-community/gpt2", help="on the hub, or a folder")
    model.add_argument("--positions", type=int, help="room in the cache (default: the model's own)")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    exporting = commands.add_parser("export", parents=[model], help="write program and weights")
    exporting.add_argument("folder", type=Path)
    generating = commands.add_parser("generate", parents=[model], help="run in JAX, and time it")
    generating.add_argument("count", type=int, help="of new tokens")
    generating.add_argument("prompt", type=int, nargs="+", help="token ids")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    folder = find_model(arguments.model)
    config = load_config(folder)
    if arguments.positions is not None:
        if not 0 < arguments.positions <= config.positions:
            raise ValueError(f"--positions must be from 1 to {config.positions}")
        config = dataclasses.replace(config, positions=arguments.positions)
    if arguments.command == "export":
        export(config, load_weights(folder), arguments.folder)
    else:
        generate(config, load_weights(folder), arguments.prompt, arguments.count)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"gpt2.py: {error}")
