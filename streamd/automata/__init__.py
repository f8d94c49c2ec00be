"""Probabilistic automata: inference, composition, γ and forecasts."""
