"""Backends. `_base` lists what one knows, `_resolve` has the table of names, and every
approximate result passes through `_gate`."""
