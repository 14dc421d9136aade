"""From textbook expressions to a Kernel: forms that are accurate in float64, with their shared parts named."""
