"""Live causal networks of telemetry and alarm streams."""
