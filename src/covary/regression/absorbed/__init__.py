"""Models with absorbed columns (fixed effects). Each module imports only from those below it.

estimator           `fit` and `restore`
model               what the model prints, averages and saves: `display`, `working`, `margins`, `saving`
bias                a logistic fit's, with the `conditional` fit and its `strata`
errors              the covariance of the slopes, with `spanning` for the part that the levels play
fitting             the slopes and effects of any family, through `irls`
predictor solution  the fit as a function of new rows, and of its own
within              the within transformation: several columns demeaned at once, and their cross-products
census layout       which levels the rows have and which rows count; where each lies in a batch
levels/             the numerical work on tables of levels
"""
