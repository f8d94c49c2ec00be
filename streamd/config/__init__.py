"""Strict, frozen settings: one module a section."""
