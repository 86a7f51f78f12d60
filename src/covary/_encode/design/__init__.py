"""The design matrix of a model: its features, its rows, and the expressions that a formula may use."""
