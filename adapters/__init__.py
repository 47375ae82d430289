"""Lowerings and runners."""
