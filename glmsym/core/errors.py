"""The errors that users see."""


class GlmsymError(ValueError):
    """Input that cannot be used. The message names the cause and the place; the command exits with status 2."""


class VerificationError(GlmsymError):
    """Generated code failed a check. The command exits with status 1."""


def missing_extra(purpose: str, extra: str) -> GlmsymError:
    """The error for an optional package that is not installed."""
    return GlmsymError(f'{purpose} needs the "{extra}" extra: run  pip install ".[{extra}]"  in a clone of glmsym')
