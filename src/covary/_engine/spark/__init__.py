"""The engine for a Spark DataFrame."""
