"""The solver: plain NumPy that is tested here and copied, as text, into every generated module."""
