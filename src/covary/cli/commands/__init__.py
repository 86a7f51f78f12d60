"""One module of commands for each area."""
