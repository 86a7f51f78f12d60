"""Every number that decides whether a finding is raised, and how much it matters.

Each class is a namespace: one for each kind of finding, then one for each search that kinds share. A
strength is `associate`'s, from 0 to 1. Coverage is the share of rows that have a value. The comment on an
Importance says what its size is. `python -m benchmarks.planted` scores a change.
"""
