"""Count tables over pairs of streams, and their kernels."""
