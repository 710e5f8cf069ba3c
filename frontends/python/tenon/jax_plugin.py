"""The entry point through which JAX finds Tenon."""

import jax

import tenon
from tenon import jax_private, lapack

PLATFORM = "tenon"


def initialize() -> None:
    """JAX calls this before it opens any backend. It does nothing unless Tenon is asked for."""
    chosen = jax.config.values.get("jax_platforms") or ""
    if PLATFORM not in chosen.split(","):
        return
    # A callback gets its arguments on the CPU backend, so that must open too.
    if "cpu" not in chosen.split(","):
        jax.config.update("jax_platforms", f"{chosen},cpu")

    # JAX asks for the options once it has read the list, which can then be as the user left it.
    def client_options() -> dict[str, str]:
        jax.config.update("jax_platforms", chosen)
        return {}

    lapack.prefer_scipys()
    library = tenon.prefix() / "lib" / "libtenon-pjrt.so"
    jax_private.register(PLATFORM, library_path=str(library), options=client_options)
