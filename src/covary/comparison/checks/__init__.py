"""What weakens a comparison, and what else might be held fixed."""
