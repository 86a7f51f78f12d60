"""The engine for files and lazy tables, which are read in chunks."""
