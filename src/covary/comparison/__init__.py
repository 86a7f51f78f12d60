"""Differences between groups, crude and adjusted. Each module imports only from those below it.

compare    keywords to a Question, and from its fit to a Comparison
result     what a Comparison holds, prints, plots and saves
display/   sentences, tables, charts, working and the page
checks/    what weakens the answer, and the columns that might move it
balance    the given columns by group
fit/       the cross-product and all that follows from it; a second pass for the errors
records    one group's figures
question   what is asked, checked against the table; `curves` holds a number fixed
"""
