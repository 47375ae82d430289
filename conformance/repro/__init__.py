"""Reproducers: what a bug report to a runtime needs."""
