"""Generators whose causal graph is known."""
