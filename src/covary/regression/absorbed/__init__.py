"""Models with absorbed columns (fixed effects). Each module imports only from those below it.

estimator           `fit` and `restore`
model               what the model prints, plots and averages, with `display`, `margins`, `notes` and `saving`
fitting             the slopes and effects of any family, through `irls`, `bias` and `conditional`
errors              their covariance, with `spanning` for the part that the levels play
predictor solution  the fit as a function of new rows, and of its own
within              the within transformation: several columns demeaned at once, and their cross-products
census layout       which levels the rows have and which rows count; where each lies in a batch
levels/             the numerical work on tables of levels
"""
