"""Generating a solver, verifying it, and keeping it for next time."""
