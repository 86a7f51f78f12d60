"""What the report says, section by section. It is computed only when a page is made.

`content.py` gathers the sections. Their pictures rest on `bins.py`, for raw means, and on `held_fixed.py`.
"""
