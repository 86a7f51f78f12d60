"""What matters in a table, and what would mislead.

`analyze` builds a Study, runs the detectors that come before the model, fits the model, runs the rest and
ranks their findings. To add a kind of finding, start at `detector.py`.
"""
