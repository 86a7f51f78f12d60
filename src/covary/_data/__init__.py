"""Tables as covary sees them: files, frames, column kinds and missing values."""
