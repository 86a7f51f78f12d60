"""Searches that several detectors share. Ask for one with `Context.shared`, so that it runs once."""
