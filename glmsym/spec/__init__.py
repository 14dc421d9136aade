"""Specs: reading them safely, and the catalogue."""
