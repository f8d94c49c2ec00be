"""Sequential predictors and the per-step influence between them."""
