"""Choose the terms and their smoothness, fit them, and score the fit."""
