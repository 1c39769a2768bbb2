"""The command line. Only Click is imported until a command runs, so that it starts quickly."""

from importlib import import_module

from tastesim.cli.command import cli, main

# Importing a module adds its commands, and help lists them in this order.
for _module in ("transfer", "serve", "questions", "changes", "learning", "shelves", "upkeep"):
    import_module(f"{__name__}.{_module}")

__all__ = ["cli", "main"]
