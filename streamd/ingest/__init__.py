"""Kafka and file sources, and the decoders that turn their bytes into events."""
