"""Tables for papers. Each module imports only from those below it.

models/    `table`: models side by side, as an exhibit
saving     chooses a format by a file's name, and writes it whole or not at all
formats/   Word, Excel, HTML, Markdown, LaTeX and the terminal
layout     the widths of columns, and the panels of a table that is wider than its page
exhibit    the one description of a table that every format draws
numbers    a number with its rounding
"""
