"""What `distances` and `nearest` return."""
