"""Hawkes processes: fit, simulate and attribute parents."""
