"""Ordinal and multinomial models. Each module imports only from those below it.

estimator           from a Problem to a model
model, schema       what it prints, draws and saves
proportional_odds   the check of an ordinal model's assumption
ordinal, multinomial, likelihood   the likelihoods, and what they share
scores, predictor   each row's part in the errors; probabilities for new rows
logits              from parameters to each class's probability
"""
