"""Finds the wrong formulas in notes."""
