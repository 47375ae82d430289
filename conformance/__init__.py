"""Operator conformance tests for ML runtimes."""
