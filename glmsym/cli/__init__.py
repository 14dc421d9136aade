"""The `glmsym` command. Each subcommand is the `command` of the module of its name, and imports its work lazily."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from glmsym.core.errors import GlmsymError, VerificationError
from glmsym.core.version import VERSION

_COMMANDS = ("derive", "generate", "verify", "check", "fit", "families", "build")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"glmsym.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GlmsymError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(1 if isinstance(error, VerificationError) else 2)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (OSError, MemoryError) as error:
            click.echo(f"error: {'out of memory. ' * isinstance(error, MemoryError)}{error}", err=True)
            ctx.exit(2)
        except Exception as error:
            # Python's own exit status, 1, would mean that something was found wrong.
            if os.environ.get("GLMSYM_DEBUG"):
                raise
            click.echo(f"error: glmsym could not handle this input ({type(error).__name__}: {error})", err=True)
            click.echo("This is a fault in glmsym. GLMSYM_DEBUG=1 shows where.", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="glmsym")
def main() -> None:
    """From a probability density to a verified GLM solver, its derivation, and a checker for hand-written formulas.

    Exit status: 0 done and nothing wrong, 1 something was found wrong, 2 unusable input.
    """
    # Imports and SymPy make many objects that last. Searching them for cycles, also at exit, took a quarter of a run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has few letters
