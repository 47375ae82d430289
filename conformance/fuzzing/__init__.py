"""Draws new cases until the time is up, and keeps one small failure for each cause."""
