"""Code that runs in a worker process, perhaps in another environment.

It may import the standard library of Python 3.9, NumPy 1.x, its runtime and `opconform_runner`,
which is `protocol.py` under the name that the bootstrap gives it. Its neighbours in this folder
are reached by relative imports.
"""
