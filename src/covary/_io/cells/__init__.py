"""What the text of one cell or row spells. Plain Python, for the few cells that decisions are made from."""
