"""Expressions as LaTeX that reads as a person writes it, and that LaTeX as lines of a given width."""
