"""Which columns matter: rankings and pruning."""
