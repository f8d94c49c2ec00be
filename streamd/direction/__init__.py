"""Cause-effect filters: weak direction hints for pairs that time cannot order."""
