"""The sets of other dtypes in which the suite `generated` repeats an operator's cases."""

from opconform.definitions.definition import Variants

COPYING = Variants(dtypes=[("float16", "int8", "int32", "int64")])
COMPARING = Variants(dtypes=[("float16", "float64"), ("int8", "int32", "int64")])
SUMMING = Variants(dtypes=[("float16", "float64"), ("int32", "int64")])
FLOATING = Variants(dtypes=[("float16",), ("float64", "")])
# For operators that have many cases already.
SAMPLED = Variants(dtypes=[("float16", "float16", "float64", "", "", "")])
