"""Small summaries of rows. Each is made from a batch with `of` and combined with `merge`."""
