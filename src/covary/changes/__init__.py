"""What changed between two tables.

`pairing` matches the columns, and `tallies` counts both tables in the same cells. `numbers`, `levels`,
`missing` and `links` each test for changes of their own kinds and word them. `target` and `mix`
say how far those move a target, `merging` tells one fact once, and `ordering` makes the findings.
"""
