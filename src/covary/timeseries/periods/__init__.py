"""The periods of a series: sharp lines in its spectrum, and hills in its autocorrelation.

Lines separate cycles that overlap, and show through any trend. A hill finds what is spread over many
frequencies: a cycle whose length wanders, or a brief event that recurs. Every frequency here is in cycles
over the whole series, which is also its index in the periodogram.
"""
