"""Pearson, Spearman, Kendall and partial correlation."""
