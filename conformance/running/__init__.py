"""Runs cases in worker processes, and keeps what goes wrong there from spreading."""
