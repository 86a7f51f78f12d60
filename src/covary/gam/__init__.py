"""Generalised additive models with pairs. Each layer imports only from those below it.

- `additive`: the public function, and `fit` for callers that hold a source.
- `model`, `saving`, `schema`, `display`: the result, its file and its pages.
- `results`: predictions, curves, and what each column adds.
- `fit`: smoothing, the search for pairs, the passes over all rows, and the held-out score.
- `basis`: knots, terms and their priors, and the sparse design.
- `data`: the columns' roles, and the rows, folds and sample that are read from them.
"""
