"""Methods on all the columns at once: components, canonical correlation, conditioning and collinearity."""
