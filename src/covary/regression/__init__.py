"""Regression models. Each module imports only from those below it, but for `estimators`, which is a list.

regress           keywords to a Specification, and `fit`, from a Specification to a Model
imputation/       multiple imputation around any fit; `logged_means` is likewise a second fit
estimators        the ways of fitting, by name. Each that is no plain GLM has a package:
                  absorbed/ mixed/ categorical/ quantile/ cox/
assembly/         a fit's numbers and notes, gathered into a Model
model             the Model's methods
margins/          adjusted means, contrasts and average slopes
display/ saving/  tables, charts and working; the file, whose format is `schema`
inference/        the covariance of the estimates, collinearity and diagnostics
fit/              the passes over the rows, and the solvers
results/          the numbers that a Model holds, and its predictor
specification     what to fit, with `options`, `roles`, `terms`, `features` and `formulas/`
families/         all that depends on the family
variance pooling  the covariance of a fit's coefficients; Rubin's rules
estimates         errors, tests and intervals, from values and their covariance
"""
