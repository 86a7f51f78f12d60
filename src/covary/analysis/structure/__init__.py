"""What kind of table this is: decided first, so that the tests, the drivers and the model can all heed it.

`record.py` holds what was decided, and `deciding.py` runs the rules, which have a file each.
"""
