"""C++ expressions and types, from tree-sitter's tree to the evaluator's Nodes."""

import re
from abc import ABC, abstractmethod

from opconform.importers.cpp.preprocessor import UNTYPED
from opconform.importers.evaluator.program import AUTO, Node, TypeSpec, name_node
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
    def _read_lambda_expression(self, node: Syntax) -> Node: ...

    def expression(self, node: Syntax) -> Node:
        kind = node.type
        if kind in _WORDS:
            return name_node(text(node))
        if kind in _CONSTANTS:
            return ("value", _CONSTANTS[kind])
        read = getattr(self, f"_read_{kind}", None)
        made: Node = read(node) if read else unreadable(node)
        return made

    def part(self, node: Syntax, field: str) -> Node:
        child = node.child_by_field_name(field)
        return self.expression(child) if child else unreadable(node)

    def listed(self, node: Syntax) -> list[Node]:
        return [self.expression(child) for child in node.named_children]

    def declared(self, owner: Syntax, declarator: Syntax | None) -> tuple[Syntax | None, TypeSpec]:
        """The type that `owner` gives to one of its declarators, and what is left of that."""
        base = owner.child_by_field_name("type")
        const = any(
            text(each) in ("const", "constexpr") for each in children(owner, "type_qualifier")
        )
        spec = TypeSpec("type", self.expression(base), const) if base else AUTO
        while declarator is not None:
            kind = declarator.type.removeprefix("abstract_")
            inner = declarator.child_by_field_name("declarator")
            if kind in ("reference_declarator", "parenthesized_declarator"):
                spec = spec._replace(reference=kind == "reference_declarator")
                inner = next(iter(declarator.named_children), None)
            elif kind == "pointer_declarator":
                spec = spec._replace(pointers=spec.pointers + 1)
            elif kind == "array_declarator":
                size = declarator.child_by_field_name("size")
                spec = spec._replace(extents=(size and self.expression(size), *spec.extents))
            else:
                break
            declarator = inner
        return declarator, spec

    def _read_type_descriptor(self, node: Syntax) -> Node:
        rest, spec = self.declared(node, node.child_by_field_name("declarator"))
        if rest is not None:  # a function's type, or a call that looks like one
            return ("value", Unknown("uses a function's type"))
        return spec

    def _read_sized_type_specifier(self, node: Syntax) -> Node:
        words = text(node).split()
        if "double" in words:
            return name_node("long double")
        bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
        return name_node(f"{'u' if 'unsigned' in words else ''}int{bits}_t")

    def _read_placeholder_type_specifier(self, node: Syntax) -> Node:
        return name_node("auto")

    def _inner(self, node: Syntax) -> Node:
        return self.expression(node.named_children[-1])

    _read_dependent_type = _read_dependent_name = _read_parenthesized_expression = _inner

    def _read_enum_specifier(self, node: Syntax) -> Node:
        return self.part(node, "name")

    _read_struct_specifier = _read_class_specifier = _read_enum_specifier

    def _read_decltype(self, node: Syntax) -> Node:
        return ("decltype", self._inner(node))

    def _read_template_type(self, node: Syntax) -> Node:
        arguments = self.listed(node.child_by_field_name("arguments"))
        return ("name", text(node.child_by_field_name("name")), arguments, None)

    _read_template_function = _read_template_method = _read_template_type

    def _read_qualified_identifier(self, node: Syntax) -> Node:
        qualifier: Node | None = None
        while True:
            is_last = node.type != "qualified_identifier"
            piece = node if is_last else node.child_by_field_name("scope")
            if piece is not None:
                made = self.expression(piece)
                qualifier = (*made[:3], qualifier) if made[0] == "name" else made
            if is_last:
                return qualifier or unreadable(node)
            node = node.child_by_field_name("name")

    def _read_number_literal(self, node: Syntax) -> Node:
        if "_" in text(node):
            return self._read_user_defined_literal(node)
        return ("value", number_literal(text(node)))

    def _read_string_literal(self, node: Syntax) -> Node:
        return ("value", string_literal(text(node)))

    def _read_raw_string_literal(self, node: Syntax) -> Node:
        return ("value", raw_string("".join(map(text, children(node, "raw_string_content")))))

    def _read_concatenated_string(self, node: Syntax) -> Node:
        first, *rest = self.listed(node)
        for each in rest:
            first = ("binary", "+", first, each)
        return first

    def _read_char_literal(self, node: Syntax) -> Node:
        letter = string_literal(text(node))
        is_plain = isinstance(letter, str) and len(letter) == 1 and letter.isascii()
        return ("value", ord(letter) if is_plain else Unknown("has a wide character"))

    def _read_user_defined_literal(self, node: Syntax) -> Node:
        digits, _, suffix = text(node).partition("_")
        return ("call", name_node(f'operator""_{suffix}'), [("value", number_literal(digits))])

    def _read_initializer_list(self, node: Syntax) -> Node:
        written = text(node)
        # Such lists are most of a test file, so they are worth a short cut.
        if "_" not in written and _ONLY_NUMBERS.fullmatch(written):
            return ("numbers", [*map(number_literal, written[1:-1].replace(",", " ").split())])
        return ("braces", self.listed(node))

    def _read_argument_list(self, node: Syntax) -> Node:
        return ("braces", self.listed(node))

    def _read_initializer_pair(self, node: Syntax) -> Node:
        name = text(node.child_by_field_name("designator")).lstrip(". ")
        return ("named", name, self.part(node, "value"))

    def _read_compound_literal_expression(self, node: Syntax) -> Node:
        if text(node.child_by_field_name("type")) == UNTYPED:
            return self.part(node, "value")
        return ("construct", self.part(node, "type"), self.part(node, "value"))

    def _read_cast_expression(self, node: Syntax) -> Node:
        return ("cast", self.part(node, "type"), self.part(node, "value"))

    def _read_call_expression(self, node: Syntax) -> Node:
        callee = self.part(node, "function")
        arguments = self.listed(node.child_by_field_name("arguments"))
        if callee[0] == "name" and callee[1] in _CASTS and callee[2] and len(arguments) == 1:
            if callee[1] == "reinterpret_cast" and not getattr(callee[2][0], "pointers", 0):
                return ("unreadable", "reinterprets a value's bits")
            return ("cast", callee[2][0], arguments[0])
        return ("call", callee, arguments)

    def _read_new_expression(self, node: Syntax) -> Node:
        extent = node.child_by_field_name("declarator")
        if extent is None or node.child_by_field_name("arguments"):
            return ("call", name_node("new"), [])
        spec = TypeSpec("type", self.part(node, "type"), extents=(self.part(extent, "length"),))
        return ("call", name_node("opconform_new_array"), [spec])

    def _read_delete_expression(self, node: Syntax) -> Node:
        return ("value", None)

    def _read_field_expression(self, node: Syntax) -> Node:
        member = self.part(node, "field")
        if member[0] != "name":
            return member
        arrow = text(node.child_by_field_name("operator")) == "->"
        return ("member", self.part(node, "argument"), member[1], member[2], arrow)

    def _read_subscript_expression(self, node: Syntax) -> Node:
        indices = self.listed(node.child_by_field_name("indices"))
        return ("index", self.part(node, "argument"), indices)

    def _read_sizeof_expression(self, node: Syntax) -> Node:
        return ("sizeof", self._inner(node))

    def _operator(self, node: Syntax) -> str:
        written = text(node.child_by_field_name("operator"))
        return _SPELLED_OUT.get(written, written)

    def _read_unary_expression(self, node: Syntax) -> Node:
        return ("unary", self._operator(node), self.part(node, "argument"))

    _read_pointer_expression = _read_unary_expression

    def _read_update_expression(self, node: Syntax) -> Node:
        is_prefix = not node.children[0].is_named
        return ("step", self._operator(node)[0], self.part(node, "argument"), is_prefix)

    def _read_binary_expression(self, node: Syntax) -> Node:
        return ("binary", self._operator(node), self.part(node, "left"), self.part(node, "right"))

    def _read_assignment_expression(self, node: Syntax) -> Node:
        operator = self._operator(node)[:-1]
        return ("assign", operator, self.part(node, "left"), self.part(node, "right"))

    def _read_conditional_expression(self, node: Syntax) -> Node:
        fields = ("condition", "consequence", "alternative")
        return ("choose", *(self.part(node, field) for field in fields))

    def _read_comma_expression(self, node: Syntax) -> Node:
        return ("comma", self.part(node, "left"), self.part(node, "right"))
