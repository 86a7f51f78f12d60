"""Where batches are folded into summaries: in threads, from a stream, or on Spark."""
