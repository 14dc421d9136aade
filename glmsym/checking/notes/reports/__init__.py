"""The result of a check, and the ways to show it."""
