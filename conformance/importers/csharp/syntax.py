"""C#, from tree-sitter's tree to the evaluator's program. Tests use little of the language."""

from collections.abc import Iterator
from dataclasses import dataclass

from opconform.importers.evaluator.program import (
    AUTO,
    Class,
    Declarations,
    Function,
    Node,
    Parameter,
    TypeSpec,
    name_node,
    type_named,
)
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
_OBJECT = AUTO._replace(const=True, reference=True)
_NOTHING: Node = ("several", [])


@dataclass(frozen=True)
class TestMethod:
    owner: str
    function: Function
    line: int
    rows: list[list[Node]]  # the arguments of each [DataRow]


def read_classes(root: Syntax) -> tuple[list[Class], list[TestMethod]]:
    classes, tests = [], []
    for node in _class_nodes(root):
        made = Class(_name(node), [], Declarations())
        for member in _members(node.child_by_field_name("body")):
            if member.type == "field_declaration" and not member.has_error:
                for statement in _statement(next(children(member, "variable_declaration")))[1]:
                    made.members.variables[statement[1]].append(statement)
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


def _test(owner: str, node: Syntax, function: Function) -> TestMethod | None:
    attributes = [
        x for each in children(node, "attribute_list") for x in children(each, "attribute")
    ]
    names = {_name(each) for each in attributes}
    if not names & {"TestMethod", "DataTestMethod"}:
        return None
    rows = [
        [_argument(argument) for argument in _parts(_parts(each)[-1])]
        for each in attributes
        if _name(each) == "DataRow"
    ]
    return TestMethod(owner, function, line_of(node.child_by_field_name("name")), rows)


def _type(node: Syntax | None) -> TypeSpec:
    return type_named(text(node)) if node and text(node) in NUMBER_TYPES else _OBJECT


def _function(node: Syntax) -> Function:
    parameters = []
    for each in children(node.child_by_field_name("parameters"), "parameter"):
        has_default = any(child.type == "=" for child in each.children)
        default = _expression(_parts(each)[-1]) if has_default else None
        parameters.append(Parameter(_name(each), _type(each.child_by_field_name("type")), default))
    body = node.child_by_field_name("body")
    returns = _type(node.child_by_field_name("returns") or node.child_by_field_name("type"))
    return Function(_name(node), parameters, returns, (lambda: _statement(body)) if body else None)


def _statement(node: Syntax) -> Node:
    parts = _parts(node)
    if node.type == "block":
        return ("block", [_statement(each) for each in parts])
    if node.has_error:
        return unreadable(node)
    match node.type:
        case "expression_statement":
            return ("expression", _expression(parts[0]))
        case "local_declaration_statement":
            return _statement(parts[-1])
        case "variable_declaration":
            kind = node.child_by_field_name("type")
            return ("several", [_variable(kind, x) for x in children(node, "variable_declarator")])
        case "using_statement" | "try_statement" | "finally_clause" | "unsafe_statement":
            return ("block", [_statement(each) for each in parts if each.type != "catch_clause"])
        case "return_statement" | "arrow_expression_clause":
            return ("return", _expression(parts[0]) if parts else None)
        case "if_statement":
            otherwise = _statement(parts[2]) if parts[2:] else None
            return ("if", _expression(parts[0]), _statement(parts[1]), otherwise)
        case "for_statement" if len(parts) == 4:
            loop = (
                "loop",
                _expression(parts[1]),
                _expression(parts[2]),
                _statement(parts[3]),
                True,
            )
            return ("block", [_statement(parts[0]), loop])
        case "foreach_statement" if len(parts) == 4:
            body = _statement(parts[3])
            return ("each", text(parts[1]), _type(parts[0]), _expression(parts[2]), body)
        case "local_function_statement":
            return ("alias", _name(node), ("lambda", _function(node), True))
        case "empty_statement":
            return _NOTHING
    return unreadable(node)


def _variable(kind: Syntax, node: Syntax) -> Node:
    name, *given = _parts(node)
    if not given:
        return ("declare", text(name), _type(kind), "", None)
    if given[0].type == "initializer_expression":
        value = _array(kind, given[0])
    else:
        value = _expression(given[0])
    return ("declare", text(name), _type(kind), "=", value)


def _array(kind: Syntax | None, values: Syntax | None) -> Node:
    element = _type(kind.child_by_field_name("type")) if kind else _OBJECT
    if values is not None:
        return ("call", name_node("opconform_array"), [element, _expression(values)])
    assert kind is not None
    sizes = [_expression(each) for each in _parts(kind.child_by_field_name("rank"))]
    return ("call", name_node("opconform_zeros"), [element, *sizes])


def _argument(node: Syntax) -> Node:
    value = _expression(_parts(node)[-1])
    if any(child.type in ("out", "ref") for child in node.children):
        return ("unary", "&", value)
    return ("named", _name(node), value) if node.child_by_field_name("name") else value


def _arguments(node: Syntax | None) -> list[Node]:
    return [_argument(each) for each in _parts(node)] if node else []


def _expression(node: Syntax) -> Node:
    parts, field = _parts(node), node.child_by_field_name
    match node.type:
        case "identifier" | "predefined_type" | "this":
            return name_node(text(node))
        case "declaration_expression":
            return name_node(text(parts[-1]))
        case "generic_name":
            return ("name", text(parts[0]), [_type(each) for each in _parts(parts[1])], None)
        case "integer_literal":
            return (
                "value",
                number_literal(
                    text(node).lstrip("0") if text(node).strip("0").isdigit() else text(node)
                ),
            )
        case "real_literal":
            return ("value", number_literal(text(node)))
        case "string_literal":
            return ("value", string_literal(text(node)))
        case "interpolated_string_expression" | "verbatim_string_literal":
            return name_node("a formatted string")
        case "boolean_literal" | "null_literal":
            return ("value", {"true": True, "false": False}.get(text(node)))
        case "parenthesized_expression":
            return _expression(parts[0])
        case "member_access_expression":
            _, name, template, _ = _expression(field("name"))
            return ("member", _expression(field("expression")), name, template, False)
        case "invocation_expression":
            return ("call", _expression(field("function")), _arguments(field("arguments")))
        case "element_access_expression":
            return ("index", _expression(field("expression")), _arguments(field("subscript")))
        case "tuple_expression":
            return ("call", name_node("opconform_tuple"), _arguments(node))
        case "initializer_expression":
            return ("braces", [_expression(each) for each in parts])
        case "array_creation_expression" | "implicit_array_creation_expression":
            return _array(field("type"), next(children(node, "initializer_expression"), None))
        case "object_creation_expression" if field("type").type == "array_type":
            return _array(field("type"), field("initializer"))
        case "object_creation_expression" if not field("initializer"):
            return ("call", name_node(f"new {text(field('type'))}"), _arguments(field("arguments")))
        case "cast_expression":
            return ("cast", _type(field("type")), _expression(field("value")))
        case "sizeof_expression":
            return ("sizeof", _type(field("type")))
        case "binary_expression" | "assignment_expression":
            operator, sides = text(field("operator")), map(_expression, (parts[0], parts[-1]))
            is_binary = node.type == "binary_expression"
            return ("binary", operator, *sides) if is_binary else ("assign", operator[:-1], *sides)
        case "prefix_unary_expression" | "postfix_unary_expression":
            operator = next(child.type for child in node.children if not child.is_named)
            if operator in ("++", "--"):
                return ("step", operator[0], _expression(parts[0]), node.type.startswith("pre"))
            if node.type.startswith("pre"):
                return ("unary", operator, _expression(parts[0]))
        case "conditional_expression":
            return ("choose", *map(_expression, parts))
    return unreadable(node)
