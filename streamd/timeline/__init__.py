"""Event time: watermarks, ticks and the bounded window of history."""
