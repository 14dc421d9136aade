"""What every layer shares: errors, files, domains, special functions and high-precision evaluation."""
