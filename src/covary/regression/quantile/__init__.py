"""Quantile regression. Each module imports only from those below it.

estimator         from a Problem to a model, and back from a file
model             what it prints, draws and explains
errors, density   the sandwich, and the density of the residuals at the fitted plane
fitting           the exact fit, from a pilot's and the rows near its plane
vertex            from near the optimum to a plane through rows
interior_point    Frisch and Newton's method
program           rows in memory, as a linear program
"""
