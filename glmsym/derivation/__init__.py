"""From a density to its canonical form, moments, link and likelihood. `pipeline.py` shows the whole way."""
