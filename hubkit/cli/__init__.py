"""The `hubkit` command: argument parsing around library calls."""

from hubkit.cli._main import main

__all__ = [
    "main",
]
