"""Reads C# into the evaluator's syntax."""
