"""Judges hand-written formulas, in notes and in code."""
