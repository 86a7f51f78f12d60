"""Factorisations, spectra and cross-products, judged so that units cannot change an answer."""
