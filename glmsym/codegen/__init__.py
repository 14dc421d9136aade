"""From a Kernel to the source of a solver module."""
