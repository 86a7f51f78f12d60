"""Ordinal and multinomial models. Each module imports only from those below it.

estimator                          from a Problem to a model
model, diagnostics, schema         what it prints, draws and saves
proportional_odds, each_cut        the check of an ordinal model's assumption
fit, scores                        the search; each row's part in the errors
ordinal, multinomial, likelihood   the likelihoods, and what they share
predictor, logits                  from parameters to each class's probability
"""
