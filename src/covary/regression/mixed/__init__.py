"""Mixed models on one grouping column. Each module imports only from those below it.

estimator                 `fit` and `restore`
model, working, display   the Model's subclass, `.explain()`, and what it prints
uneven                    the means of a logged target whose spread is uneven
notes, contextual         what a reader must know, such as slopes that differ within and between groups
schema                    its section of the model file
solution                  a fit, in the form that every model is assembled from
predictor, effects        predictions, and the groups' shrunken effects
variance, satterthwaite   the coefficients' errors, and their degrees of freedom
linear, generalised       the two ways to fit, which both give a `fit.MixedFit`
reml, gls                 the search, and the likelihood that it searches, for a linear model
marginal, quadrature      the same for logistic and Poisson models, with `tilts`
products, sums            each group's cross-products, and the summary that gathers them
design, refusals          X and Z; what cannot be fitted
newton, stacked           a safe Newton step; linear algebra on each group's tiny matrices
"""
