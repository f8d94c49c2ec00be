"""The running service: polling, background threads, signals and the wall clock."""
