"""The catalogue's solvers, as `glmsym build` writes them."""
# Written by glmsym, checksum 3b5a967d68b20d45
