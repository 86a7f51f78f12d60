"""Links that vanish or change sign once a third column is held fixed."""
