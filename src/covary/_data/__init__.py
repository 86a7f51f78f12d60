"""Tables as covary sees them: frames, their columns and kinds, and new columns."""
