"""Estimation: least squares, maximum likelihood and penalised fits."""
