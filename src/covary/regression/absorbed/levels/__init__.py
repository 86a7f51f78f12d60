"""Least squares on the levels of several columns, from mergeable tables. Nothing here reads a table's rows.

The levels of all the columns are numbered as one list, with the largest column first.
"""
