"""Sequential predictors, and the per-step influence that a pair of them measures."""
