"""Turns other projects' operator tests into specs, by reading their source."""
