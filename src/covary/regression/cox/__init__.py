"""Cox's proportional hazards model. Each module imports only from those below it.

estimator                   from a Problem to a model, and back from a file
model, display              what it prints, draws and explains
proportionality             the test that each hazard ratio is constant in time
concordance                 how well the model orders the times
baseline, predictor         survival curves, and what is predicted from them
residuals                   each row's score, for robust errors
fitting, likelihood         Newton's method on Efron's partial likelihood
cohort, risk_sets           the rows by time, and the means of those still at risk
"""
