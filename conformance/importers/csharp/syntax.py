"""C#, from tree-sitter's tree to the evaluator's. Tests use little of the language."""

from collections.abc import Iterator
from dataclasses import dataclass

from opconform.importers.evaluator import tree
from opconform.importers.grammar import (
    Syntax,
    children,
    line_of,
    number_literal,
    string_literal,
    text,
    unreadable,
)

NUMBER_TYPES = {"sbyte": "int8", "short": "int16", "int": "int32", "long": "int64"}
NUMBER_TYPES |= {"byte": "uint8", "ushort": "uint16", "uint": "uint32", "ulong": "uint64"}
NUMBER_TYPES |= {"float": "float32", "double": "float64", "bool": "bool"}
# Every object is a reference, so a variable never copies what it is given.
_OBJECT = tree.TypeSpec(tree.Name("auto"), const=True, reference=True)


@dataclass(frozen=True)
class TestMethod:
    owner: str
    function: tree.Function
    line: int
    rows: list[tuple[tree.Expression, ...]]  # the arguments of each [DataRow]


def read_classes(root: Syntax) -> tuple[list[tree.Class], list[TestMethod]]:
    classes, tests = [], []
    for node in _class_nodes(root):
        made = tree.Class(_name(node), (), tree.Declarations())
        for member in _members(node.child_by_field_name("body")):
            if member.type == "field_declaration" and not member.has_error:
                for variable in _variables(next(children(member, "variable_declaration"))):
                    assert isinstance(variable.name, str)  # only C++ has structured bindings
                    made.members.variables[variable.name].append(variable)
            elif member.type == "method_declaration":
                function = _function(member)
                made.members.functions[function.name].append(function)
                if test := _test(made.name, member, function):
                    tests.append(test)
        classes.append(made)
    return classes, tests


def _class_nodes(node: Syntax) -> Iterator[Syntax]:
    for child in node.named_children:
        if child.type == "class_declaration" and child.child_by_field_name("body"):
            yield child
        if child.type != "method_declaration":
            yield from _class_nodes(child)


def _members(body: Syntax) -> Iterator[Syntax]:
    for child in body.named_children:
        yield from _members(child) if child.type.startswith("preproc") else [child]


def _name(node: Syntax) -> str:
    return text(node.child_by_field_name("name"))


def _parts(node: Syntax) -> list[Syntax]:
    ignored = ("comment", "preproc_region", "preproc_endregion", "preproc_pragma")
    return [child for child in node.named_children if child.type not in ignored]


def _test(owner: str, node: Syntax, function: tree.Function) -> TestMethod | None:
    attributes = [
        attribute
        for group in children(node, "attribute_list")
        for attribute in children(group, "attribute")
    ]
    if not set(map(_name, attributes)) & {"TestMethod", "DataTestMethod"}:
        return None
    rows = [_arguments(_parts(row)[-1]) for row in attributes if _name(row) == "DataRow"]
    return TestMethod(owner, function, line_of(node.child_by_field_name("name")), rows)


def _type(node: Syntax | None) -> tree.TypeSpec:
    return tree.TypeSpec(tree.Name(text(node))) if node and text(node) in NUMBER_TYPES else _OBJECT


def _function(node: Syntax) -> tree.Function:
    parameters = tuple(
        map(_parameter, children(node.child_by_field_name("parameters"), "parameter"))
    )
    body = node.child_by_field_name("body")
    returns = _type(node.child_by_field_name("returns") or node.child_by_field_name("type"))
    return tree.Function(
        _name(node), parameters, returns, (lambda: _statement(body)) if body else None
    )


def _parameter(node: Syntax) -> tree.Parameter:
    has_default = any(child.type == "=" for child in node.children)
    default = _expression(_parts(node)[-1]) if has_default else None
    return tree.Parameter(_name(node), _type(node.child_by_field_name("type")), default)


def _statement(node: Syntax) -> tree.Statement:
    parts = _parts(node)
    if node.type == "block":
        return tree.Compound(tuple(map(_statement, parts)))
    if node.has_error:
        return unreadable(node)
    match node.type:
        case "expression_statement":
            return tree.ExpressionStatement(_expression(parts[0]))
        case "local_declaration_statement":
            return _statement(parts[-1])
        case "variable_declaration":
            return tree.StatementList(_variables(node))
        case "using_statement" | "try_statement" | "finally_clause" | "unsafe_statement":
            return tree.Compound(
                tuple(_statement(part) for part in parts if part.type != "catch_clause")
            )
        case "return_statement" | "arrow_expression_clause":
            return tree.Return(_expression(parts[0]) if parts else None)
        case "if_statement":
            otherwise = _statement(parts[2]) if parts[2:] else None
            return tree.If(_expression(parts[0]), _statement(parts[1]), otherwise)
        case "for_statement" if len(parts) == 4:
            start, condition, advance, body = parts
            loop = tree.Loop(_expression(condition), _statement(body), _expression(advance))
            return tree.Compound((_statement(start), loop))
        case "foreach_statement" if len(parts) == 4:
            kind, name, sequence, body = parts
            return tree.ForEach(text(name), _type(kind), _expression(sequence), _statement(body))
        case "local_function_statement":
            return tree.Alias(_name(node), tree.Lambda(_function(node), by_reference=True))
        case "empty_statement":
            return tree.StatementList()
    return unreadable(node)


def _variables(node: Syntax) -> tuple[tree.Variable, ...]:
    kind = node.child_by_field_name("type")
    return tuple(_variable(kind, child) for child in children(node, "variable_declarator"))


def _variable(kind: Syntax, node: Syntax) -> tree.Variable:
    name, *given = _parts(node)
    if not given:
        return tree.Variable(text(name), _type(kind))
    if given[0].type == "initializer_expression":
        value = _array(kind, given[0])
    else:
        value = _expression(given[0])
    return tree.Variable(text(name), _type(kind), value)


def _array(kind: Syntax | None, values: Syntax | None) -> tree.Expression:
    element = _type(kind.child_by_field_name("type")) if kind else _OBJECT
    if values is not None:
        return tree.FunctionCall(tree.Name("opconform_array"), (element, _expression(values)))
    assert kind is not None
    sizes = map(_expression, _parts(kind.child_by_field_name("rank")))
    return tree.FunctionCall(tree.Name("opconform_zeros"), (element, *sizes))


def _argument(node: Syntax) -> tree.Expression:
    value = _expression(_parts(node)[-1])
    if any(child.type in ("out", "ref") for child in node.children):
        return tree.Unary("&", value)
    return tree.NamedArgument(_name(node), value) if node.child_by_field_name("name") else value


def _arguments(node: Syntax | None) -> tuple[tree.Expression, ...]:
    return tuple(map(_argument, _parts(node))) if node else ()


def _expression(node: Syntax) -> tree.Expression:
    parts, field = _parts(node), node.child_by_field_name
    match node.type:
        case "identifier" | "predefined_type" | "this":
            return tree.Name(text(node))
        case "declaration_expression":
            return tree.Name(text(parts[-1]))
        case "generic_name":
            return tree.Name(text(parts[0]), tuple(map(_type, _parts(parts[1]))))
        case "integer_literal":
            written = text(node)
            if written.strip("0").isdigit():  # a leading zero does not make it octal
                written = written.lstrip("0")
            return tree.Constant(number_literal(written))
        case "real_literal":
            return tree.Constant(number_literal(text(node)))
        case "string_literal":
            return tree.Constant(string_literal(text(node)))
        case "interpolated_string_expression" | "verbatim_string_literal":
            return tree.Name("a formatted string")
        case "boolean_literal" | "null_literal":
            return tree.Constant({"true": True, "false": False}.get(text(node)))
        case "parenthesized_expression":
            return _expression(parts[0])
        case "member_access_expression":
            if isinstance(name := _expression(field("name")), tree.Name):
                return tree.Member(_expression(field("expression")), name.word, name.template)
        case "invocation_expression":
            return tree.FunctionCall(_expression(field("function")), _arguments(field("arguments")))
        case "element_access_expression":
            return tree.Index(_expression(field("expression")), _arguments(field("subscript")))
        case "tuple_expression":
            return tree.FunctionCall(tree.Name("opconform_tuple"), _arguments(node))
        case "initializer_expression":
            return tree.InitializerList(tuple(map(_expression, parts)))
        case "array_creation_expression" | "implicit_array_creation_expression":
            return _array(field("type"), next(children(node, "initializer_expression"), None))
        case "object_creation_expression" if field("type").type == "array_type":
            return _array(field("type"), field("initializer"))
        case "object_creation_expression" if not field("initializer"):
            return tree.FunctionCall(
                tree.Name(f"new {text(field('type'))}"), _arguments(field("arguments"))
            )
        case "cast_expression":
            return tree.Cast(_type(field("type")), _expression(field("value")))
        case "sizeof_expression":
            return tree.Sizeof(_type(field("type")))
        case "binary_expression" | "assignment_expression":
            operator = text(field("operator"))
            left, right = _expression(parts[0]), _expression(parts[-1])
            if node.type == "binary_expression":
                return tree.Binary(operator, left, right)
            return tree.Assignment(operator[:-1], left, right)
        case "prefix_unary_expression" | "postfix_unary_expression":
            operator = next(child.type for child in node.children if not child.is_named)
            if operator in ("++", "--"):
                return tree.Increment(
                    operator[0], _expression(parts[0]), node.type.startswith("pre")
                )
            if node.type.startswith("pre"):
                return tree.Unary(operator, _expression(parts[0]))
        case "conditional_expression" if len(parts) == 3:
            return tree.Conditional(*map(_expression, parts))
    return unreadable(node)
