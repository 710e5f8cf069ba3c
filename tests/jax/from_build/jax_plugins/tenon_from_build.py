"""Stands in for the entry point that installing the package would declare."""

from tenon.jax_plugin import initialize

__all__ = ["initialize"]
