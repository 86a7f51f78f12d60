"""Subgroup discovery: plain rules are sought in one part of the rows, and estimated on the rest."""
