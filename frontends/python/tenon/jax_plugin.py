"""The entry point through which JAX finds Tenon."""

import jax

import tenon
from tenon import jax_private, lapack

PLATFORM = "tenon"


def initialize() -> None:
    """JAX calls this before it opens any backend. It does nothing unless Tenon is asked for."""
    platforms = (jax.config.values.get("jax_platforms") or "").split(",")
    if PLATFORM not in platforms:
        return
    if "cpu" not in platforms:  # JAX hands a callback its arguments on that backend
        jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
    lapack.prefer_scipys()
    jax_private.register(PLATFORM, str(tenon.prefix() / "lib" / "libtenon-pjrt.so"))
