"""How each column gets its kind."""
