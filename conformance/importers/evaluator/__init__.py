"""A bounded evaluator for test code, shared by every dialect. It gives up rather than guess."""
