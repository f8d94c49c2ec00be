"""From raw samples to kinds, rates and symbols: the evidence that inference reads."""
