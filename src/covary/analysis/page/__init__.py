"""What the report says about an analysis: one file for each section. `covary.report` draws it."""
