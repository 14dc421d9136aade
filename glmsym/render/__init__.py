"""A derivation as data, text and documents."""
