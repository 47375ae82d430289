"""C++ expressions and types, from tree-sitter's tree to the evaluator's."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from opconform.importers.cpp.preprocessor import UNTYPED
from opconform.importers.evaluator import tree
from opconform.importers.evaluator.values import Unknown
from opconform.importers.grammar import (
    Syntax,
    children,
    number_literal,
    raw_string,
    string_literal,
    text,
    unreadable,
)

_ONLY_NUMBERS = re.compile(
    r"\{(?:\s*+-?\.?\d[\w.]*+(?:(?<=[eE])[-+]\d++[fF]?)?\s*+(?:,|(?=\})))++\s*\}"
)
_WORDS = (
    "identifier",
    "field_identifier",
    "type_identifier",
    "namespace_identifier",
    "primitive_type",
    "this",
    "auto",
)
_CONSTANTS = {"true": True, "false": False, "null": None}
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!"}


class ExpressionReader(ABC):
    @abstractmethod
    def _read_lambda_expression(self, node: Syntax) -> tree.Expression: ...

    def expression(self, node: Syntax) -> tree.Expression:
        kind = node.type
        if kind in _WORDS:
            return tree.Name(text(node))
        if kind in _CONSTANTS:
            return tree.Constant(_CONSTANTS[kind])
        read: Callable[[Syntax], tree.Expression] = getattr(self, f"_read_{kind}", unreadable)
        return read(node)

    def part(self, node: Syntax, field: str) -> tree.Expression:
        child = node.child_by_field_name(field)
        return self.expression(child) if child else unreadable(node)

    def listed(self, node: Syntax) -> tuple[tree.Expression, ...]:
        return tuple(map(self.expression, node.named_children))

    def declared(
        self, owner: Syntax, declarator: Syntax | None
    ) -> tuple[Syntax | None, tree.TypeSpec]:
        """The type that `owner` gives to one of its declarators, and what is left of that."""
        base = owner.child_by_field_name("type")
        qualifiers = map(text, children(owner, "type_qualifier"))
        const = any(word in ("const", "constexpr") for word in qualifiers)
        spec = tree.TypeSpec(self.expression(base), const) if base else tree.AUTO
        while declarator is not None:
            kind = declarator.type.removeprefix("abstract_")
            inner = declarator.child_by_field_name("declarator")
            if kind in ("reference_declarator", "parenthesized_declarator"):
                spec = replace(spec, reference=kind == "reference_declarator")
                inner = next(iter(declarator.named_children), None)
            elif kind == "pointer_declarator":
                spec = replace(spec, pointers=spec.pointers + 1)
            elif kind == "array_declarator":
                size = declarator.child_by_field_name("size")
                spec = replace(spec, extents=(size and self.expression(size), *spec.extents))
            else:
                break
            declarator = inner
        return declarator, spec

    def _read_type_descriptor(self, node: Syntax) -> tree.Expression:
        rest, spec = self.declared(node, node.child_by_field_name("declarator"))
        if rest is not None:  # a function's type, or a call that looks like one
            return tree.Constant(Unknown("uses a function's type"))
        return spec

    def _read_sized_type_specifier(self, node: Syntax) -> tree.Expression:
        words = text(node).split()
        if "double" in words:
            return tree.Name("long double")
        bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
        return tree.Name(f"{'u' if 'unsigned' in words else ''}int{bits}_t")

    def _read_placeholder_type_specifier(self, node: Syntax) -> tree.Expression:
        return tree.Name("auto")

    def _inner(self, node: Syntax) -> tree.Expression:
        return self.expression(node.named_children[-1])

    _read_dependent_type = _read_dependent_name = _read_parenthesized_expression = _inner

    def _read_enum_specifier(self, node: Syntax) -> tree.Expression:
        return self.part(node, "name")

    _read_struct_specifier = _read_class_specifier = _read_enum_specifier

    def _read_decltype(self, node: Syntax) -> tree.Expression:
        return tree.Decltype(self._inner(node))

    def _read_template_type(self, node: Syntax) -> tree.Expression:
        arguments = self.listed(node.child_by_field_name("arguments"))
        return tree.Name(text(node.child_by_field_name("name")), arguments)

    _read_template_function = _read_template_method = _read_template_type

    def _read_qualified_identifier(self, node: Syntax) -> tree.Expression:
        qualifier: tree.Expression | None = None
        while True:
            is_last = node.type != "qualified_identifier"
            piece = node if is_last else node.child_by_field_name("scope")
            if piece is not None:
                made = self.expression(piece)
                if qualifier and isinstance(made, tree.Name):
                    made = tree.Name(made.word, made.template, qualifier)
                qualifier = made
            if is_last:
                return qualifier or unreadable(node)
            node = node.child_by_field_name("name")

    def _read_number_literal(self, node: Syntax) -> tree.Expression:
        if "_" in text(node):
            return self._read_user_defined_literal(node)
        return tree.Constant(number_literal(text(node)))

    def _read_string_literal(self, node: Syntax) -> tree.Expression:
        return tree.Constant(string_literal(text(node)))

    def _read_raw_string_literal(self, node: Syntax) -> tree.Expression:
        return tree.Constant(raw_string("".join(map(text, children(node, "raw_string_content")))))

    def _read_concatenated_string(self, node: Syntax) -> tree.Expression:
        first, *rest = self.listed(node)
        for piece in rest:
            first = tree.Binary("+", first, piece)
        return first

    def _read_char_literal(self, node: Syntax) -> tree.Expression:
        letter = string_literal(text(node))
        is_plain = isinstance(letter, str) and len(letter) == 1 and letter.isascii()
        return tree.Constant(ord(letter) if is_plain else Unknown("has a wide character"))

    def _read_user_defined_literal(self, node: Syntax) -> tree.Expression:
        digits, _, suffix = text(node).partition("_")
        return tree.FunctionCall(
            tree.Name(f'operator""_{suffix}'), (tree.Constant(number_literal(digits)),)
        )

    def _read_initializer_list(self, node: Syntax) -> tree.Expression:
        written = text(node)
        # Such lists are most of a test file, so they are worth a short cut.
        if "_" not in written and _ONLY_NUMBERS.fullmatch(written):
            literals = written[1:-1].replace(",", " ").split()
            return tree.NumberList(tuple(map(number_literal, literals)))
        return tree.InitializerList(self.listed(node))

    def _read_argument_list(self, node: Syntax) -> tree.Expression:
        return tree.InitializerList(self.listed(node))

    def _read_initializer_pair(self, node: Syntax) -> tree.Expression:
        name = text(node.child_by_field_name("designator")).lstrip(". ")
        return tree.NamedArgument(name, self.part(node, "value"))

    def _read_compound_literal_expression(self, node: Syntax) -> tree.Expression:
        if text(node.child_by_field_name("type")) == UNTYPED:
            return self.part(node, "value")
        return tree.Construction(self.part(node, "type"), self.part(node, "value"))

    def _read_cast_expression(self, node: Syntax) -> tree.Expression:
        return tree.Cast(self.part(node, "type"), self.part(node, "value"))

    def _read_call_expression(self, node: Syntax) -> tree.Expression:
        callee = self.part(node, "function")
        arguments = self.listed(node.child_by_field_name("arguments"))
        match callee, arguments:
            case tree.Name(word, [to, *_]), [operand] if word in _CASTS:
                is_pointer = isinstance(to, tree.TypeSpec) and to.pointers
                if word == "reinterpret_cast" and not is_pointer:
                    return tree.NotUnderstood("reinterprets a value's bits")
                return tree.Cast(to, operand)
        return tree.FunctionCall(callee, arguments)

    def _read_new_expression(self, node: Syntax) -> tree.Expression:
        extent = node.child_by_field_name("declarator")
        if extent is None or node.child_by_field_name("arguments"):
            return tree.FunctionCall(tree.Name("new"))
        spec = tree.TypeSpec(self.part(node, "type"), extents=(self.part(extent, "length"),))
        return tree.FunctionCall(tree.Name("opconform_new_array"), (spec,))

    def _read_delete_expression(self, node: Syntax) -> tree.Expression:
        return tree.Constant(None)

    def _read_field_expression(self, node: Syntax) -> tree.Expression:
        member = self.part(node, "field")
        if not isinstance(member, tree.Name):
            return member
        arrow = text(node.child_by_field_name("operator")) == "->"
        return tree.Member(self.part(node, "argument"), member.word, member.template, arrow)

    def _read_subscript_expression(self, node: Syntax) -> tree.Expression:
        indices = self.listed(node.child_by_field_name("indices"))
        return tree.Index(self.part(node, "argument"), indices)

    def _read_sizeof_expression(self, node: Syntax) -> tree.Expression:
        return tree.Sizeof(self._inner(node))

    def _operator(self, node: Syntax) -> str:
        written = text(node.child_by_field_name("operator"))
        return _SPELLED_OUT.get(written, written)

    def _read_unary_expression(self, node: Syntax) -> tree.Expression:
        return tree.Unary(self._operator(node), self.part(node, "argument"))

    _read_pointer_expression = _read_unary_expression

    def _read_update_expression(self, node: Syntax) -> tree.Expression:
        is_prefix = not node.children[0].is_named
        return tree.Increment(self._operator(node)[0], self.part(node, "argument"), is_prefix)

    def _read_binary_expression(self, node: Syntax) -> tree.Expression:
        return tree.Binary(self._operator(node), self.part(node, "left"), self.part(node, "right"))

    def _read_assignment_expression(self, node: Syntax) -> tree.Expression:
        operator = self._operator(node)[:-1]
        return tree.Assignment(operator, self.part(node, "left"), self.part(node, "right"))

    def _read_conditional_expression(self, node: Syntax) -> tree.Expression:
        fields = ("condition", "consequence", "alternative")
        return tree.Conditional(*(self.part(node, field) for field in fields))

    def _read_comma_expression(self, node: Syntax) -> tree.Expression:
        return tree.Comma(self.part(node, "left"), self.part(node, "right"))
