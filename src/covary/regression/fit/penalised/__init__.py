"""Ridge, lasso and elastic net, with cross-validation."""
