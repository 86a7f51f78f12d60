"""The negative binomial model, whose theta is estimated with its coefficients."""
