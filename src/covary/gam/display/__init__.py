"""An additive model as text and pictures."""
