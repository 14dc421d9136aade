"""LaTeX to PDF, through a TeX engine on PATH."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from glmsym.core.errors import GlmsymError

SECONDS = 120

_BATCH = ("-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape")
_ENGINES = {"pdflatex": _BATCH, "lualatex": _BATCH, "xelatex": _BATCH, "tectonic": ("--untrusted",)}


def engine() -> list[str]:
    """The command of the first engine that is installed."""
    for name, options in _ENGINES.items():
        if path := shutil.which(name):
            return [path, *options]
    raise GlmsymError(
        f"PDF needs a TeX engine, and none of {', '.join(_ENGINES)} is on PATH. Install TeX Live (on Debian: "
        "texlive-latex-recommended and lmodern), or write .html, which needs no TeX and prints to PDF from a browser"
    )


def typeset(latex: str, included: Mapping[str, bytes]) -> tuple[bytes, str]:
    """The PDF, and what the engine printed."""
    command = engine()
    name = Path(command[0]).name
    with tempfile.TemporaryDirectory(prefix="glmsym-") as folder:
        for file, content in {"derivation.tex": latex.encode(), **included}.items():
            Path(folder, file).write_bytes(content)
        try:
            run = subprocess.run(
                [*command, "derivation.tex"],
                cwd=folder,
                env=os.environ | {"SOURCE_DATE_EPOCH": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GlmsymError(f"{name} ran past the limit of {SECONDS} s") from None
        if run.returncode:
            errors = [line for line in (run.stdout + run.stderr).splitlines() if line.startswith(("!", "error"))]
            raise GlmsymError(f"{name} failed: {' '.join(errors[:2]) or f'exit status {run.returncode}'}")
        return Path(folder, "derivation.pdf").read_bytes(), run.stdout
