"""The design matrix of a model, and the expressions that a formula may use."""
