"""Hawkes processes of alarms, pooled over entities.

Start from `log.AlarmLog`, `fitting.fit`, `simulation.simulate` and `attribution.attribute`.
"""
