"""Pure NumPy operators and their error bounds."""
