"""C++ statements and declarations, from tree-sitter's tree to the evaluator's program."""

from opconform.importers.cpp.expressions import ExpressionReader
from opconform.importers.evaluator.program import (
    AUTO,
    Class,
    Declarations,
    Function,
    Node,
    Parameter,
    name_node,
)
from opconform.importers.grammar import Syntax, children, parse, text, unreadable

_NOTHING: Node = ("several", [])
_WITHOUT_EFFECT = ("using_declaration", "namespace_alias_definition", "static_assert_declaration")
_CONTAINERS = (
    "namespace_definition",
    "declaration_list",
    "linkage_specification",
    "compound_statement",
    "ERROR",
)
_CLASSES = ("struct_specifier", "class_specifier")
_ALIASES = ("alias_declaration", "type_definition")


def read_declarations(root: Syntax) -> Declarations:
    found = Declarations()
    _Reader().collect(root, found)
    return found


def read_expression(source: str) -> Node:
    root = parse("cpp", f"auto _ = {source};")
    if root.has_error:
        return ("unreadable", "does not parse")
    return _Reader().part(root.named_children[0].child_by_field_name("declarator"), "value")


class _Reader(ExpressionReader):
    def collect(self, parent: Syntax, into: Declarations) -> None:
        for node in parent.named_children:
            if node.type in _CONTAINERS:
                self.collect(node, into)
            elif node.type == "template_declaration":
                parameters = node.child_by_field_name("parameters")
                self._declare(node.named_children[-1], into, self._parameters(parameters))
            else:
                self._declare(node, into, None)

    def _declare(self, node: Syntax, into: Declarations, template: list[Parameter] | None) -> None:
        if node.type == "function_definition":
            self._add_function(node, node.child_by_field_name("declarator"), into, template)
            return
        specifier = node if node.type.endswith("_specifier") else node.child_by_field_name("type")
        statements = []
        if specifier is not None and specifier.child_by_field_name("body"):
            if specifier.type in _CLASSES and specifier.child_by_field_name("name"):
                made = self._class(specifier, template or [])
                into.classes[made.name].append(made)
                for name, nested in made.members.classes.items():
                    into.classes[name] += nested
            elif specifier.type == "enum_specifier":
                statements = self._enumeration(specifier)
        is_static = bool(statements) or node.type in _ALIASES or "static" in _specifiers(node)
        if node.has_error:
            return
        if node.type in _ALIASES:
            kind, name, target = self._alias(node)
            statements.append((kind, name, ("template", template, target) if template else target))
        elif node.type in ("declaration", "field_declaration"):
            for declarator in node.children_by_field_name("declarator"):
                if self._add_function(node, declarator, into, template) or template:
                    continue
                if "extern" not in _specifiers(node):
                    statements.append(self._variable(node, declarator))
        for statement in statements:
            if isinstance(statement[1], str) and statement[0] != "unreadable":
                into.variables[statement[1]].append(statement)
                if is_static:
                    into.statics.add(statement[1])

    def _class(self, node: Syntax, template: list[Parameter]) -> Class:
        name = self.part(node, "name")
        bases = [
            self.expression(base)
            for clause in children(node, "base_class_clause")
            for base in clause.named_children
            if base.type != "access_specifier"
        ]
        members = Declarations()
        self.collect(node.child_by_field_name("body"), members)
        return Class(name[1], bases, members, template, name[2] if name[0] == "name" else None)

    def _enumeration(self, node: Syntax) -> list[Node]:
        name = node.child_by_field_name("name")
        statements: list[Node] = [("alias", text(name), name_node("int"))] if name else []
        prefixes = [f"{text(name)}::"] if name else []
        if not any(child.type in ("class", "struct") for child in node.children):
            prefixes.append("")
        base: Node = ("value", 0)
        offset = 0
        for each in children(node.child_by_field_name("body"), "enumerator"):
            if each.child_by_field_name("value"):
                base, offset = self.part(each, "value"), 0
            word = text(each.child_by_field_name("name"))
            value = ("binary", "+", base, ("value", offset))
            statements += [("alias", prefix + word, value) for prefix in prefixes]
            offset += 1
        return statements

    def _add_function(
        self, node: Syntax, declarator: Syntax, into: Declarations, template: list[Parameter] | None
    ) -> bool:
        head, returns = self.declared(node, declarator)
        if head is None or head.type != "function_declarator":
            return False
        named = head.child_by_field_name("declarator")
        name = self.expression(named)
        if name[0] != "name":
            name = name_node(text(named).replace(" ", ""))  # an operator or a destructor
        body = node.child_by_field_name("body")
        function = Function(
            name[1],
            self._parameters(head.child_by_field_name("parameters")),
            returns,
            (lambda: self.statement(body)) if body else None,
            template or [],
            (name[2] or []) if template == [] else None,
        )
        for group in children(node, "field_initializer_list"):
            for each in group.named_children:
                member, given = each.named_children[0], each.named_children[-1]
                style = "braced" if given.type == "initializer_list" else "called"
                function.initializers.append((text(member), (style, self.expression(given))))
        owner = name[3][1] if name[3] else ""
        into.functions[f"{owner}::{name[1]}" if owner else name[1]].append(function)
        return True

    def _parameters(self, node: Syntax) -> list[Parameter]:
        parameters = []
        for index, each in enumerate(node.named_children):
            default = each.child_by_field_name("default_value")
            default = default or each.child_by_field_name("default_type")
            spec = None
            if "type_parameter" in each.type:
                name = each.child_by_field_name("name")
                name = name or next((x for x in each.named_children if x != default), None)
            else:
                name, spec = self.declared(each, each.child_by_field_name("declarator"))
                if name is not None and name.type == "function_declarator":
                    name, spec = (
                        self.declared(each, name.child_by_field_name("declarator"))[0],
                        AUTO,
                    )
                if spec.extents and not spec.reference:  # an array decays
                    spec = spec._replace(pointers=1, extents=())
            word = text(name) if name else f"unnamed {index}"
            parameters.append(Parameter(word, spec, default and self.expression(default)))
        return [] if text(node).replace(" ", "") == "(void)" else parameters

    def _read_lambda_expression(self, node: Syntax) -> Node:
        head = node.child_by_field_name("declarator")
        parameters = self._parameters(head.child_by_field_name("parameters")) if head else []
        trailing = next(children(head, "trailing_return_type"), None) if head else None
        returns = self.expression(trailing.named_children[0]) if trailing else AUTO
        body = node.child_by_field_name("body")
        spec = AUTO._replace(base=returns)
        function = Function("a lambda", parameters, spec, lambda: self.statement(body))
        return ("lambda", function, "&" in text(node.child_by_field_name("captures")))

    def _alias(self, node: Syntax) -> Node:
        if node.type == "alias_declaration":
            return ("alias", text(node.child_by_field_name("name")), self.part(node, "type"))
        name, spec = self.declared(node, node.child_by_field_name("declarator"))
        return ("alias", text(name), spec)

    def _variable(self, node: Syntax, declarator: Syntax) -> Node:
        value = node.child_by_field_name("default_value") or node.child_by_field_name("value")
        has_equals = any(child.type == "=" for child in node.children)
        if declarator.type == "init_declarator":
            value = declarator.child_by_field_name("value")
            has_equals = any(child.type == "=" for child in declarator.children)
            declarator = declarator.child_by_field_name("declarator")
        name, spec = self.declared(node, declarator)
        if name is None:
            return unreadable(node)
        if name.type == "function_declarator":
            # `T x(a, b);` parses as a prototype, which a test's body never means.
            call = read_expression("_" + text(name.child_by_field_name("parameters")))
            if call[0] != "call":
                return call
            word = text(name.child_by_field_name("declarator"))
            return ("declare", word, spec, "()", ("braces", call[2]))
        if value is None:
            return ("declare", _names(name), spec, "", None)
        style = "=" if has_equals else "()" if value.type == "argument_list" else "{}"
        return ("declare", _names(name), spec, style, self.expression(value))

    def statement(self, node: Syntax) -> Node:
        if node.type == "compound_statement":
            if node.children[-1].is_missing:
                return unreadable(node)
            return ("block", [self.statement(each) for each in node.named_children])
        if node.has_error:
            return unreadable(node)
        if node.type in _WITHOUT_EFFECT:
            return _NOTHING
        if node.type in _ALIASES:
            return self._alias(node)
        if node.type in _CLASSES:
            return ("class", self._class(node, []))
        read = getattr(self, f"_statement_{node.type.removesuffix('_statement')}", None)
        made: Node = read(node) if read else unreadable(node)
        return made

    def _statement_expression(self, node: Syntax) -> Node:
        return ("expression", self._inner(node)) if node.named_children else _NOTHING

    def _statement_declaration(self, node: Syntax) -> Node:
        declarators = node.children_by_field_name("declarator")
        return ("several", [self._variable(node, each) for each in declarators])

    def _statement_enum_specifier(self, node: Syntax) -> Node:
        return ("several", self._enumeration(node))

    def _statement_return(self, node: Syntax) -> Node:
        return ("return", self._inner(node) if node.named_children else None)

    def _statement_break(self, node: Syntax) -> Node:
        return ("jump", node.type.removesuffix("_statement"))

    _statement_continue = _statement_break

    def _statement_try(self, node: Syntax) -> Node:
        return self._body(node)  # nothing that is understood throws

    def _body(self, node: Syntax) -> Node:
        return self.statement(node.child_by_field_name("body"))

    def _read_condition_clause(self, node: Syntax) -> Node:
        return unreadable(node) if node.child_by_field_name("initializer") else self._inner(node)

    def _statement_if(self, node: Syntax) -> Node:
        then = self.statement(node.child_by_field_name("consequence"))
        other = node.child_by_field_name("alternative")
        otherwise = self.statement(other.named_children[-1]) if other else None
        return ("if", self.part(node, "condition"), then, otherwise)

    def _statement_while(self, node: Syntax) -> Node:
        test_first = node.type == "while_statement"
        return ("loop", self.part(node, "condition"), None, self._body(node), test_first)

    _statement_do = _statement_while

    def _statement_for(self, node: Syntax) -> Node:
        start, test, update = map(node.child_by_field_name, ("initializer", "condition", "update"))
        condition = self.expression(test) if test else ("value", True)
        loop = ("loop", condition, update and self.expression(update), self._body(node), True)
        if start is None:
            return loop
        if start.type == "declaration":
            return ("block", [self.statement(start), loop])
        return ("block", [("expression", self.expression(start)), loop])

    def _statement_for_range_loop(self, node: Syntax) -> Node:
        name, spec = self.declared(node, node.child_by_field_name("declarator"))
        return ("each", _names(name), spec, self.part(node, "right"), self._body(node))

    def _statement_switch(self, node: Syntax) -> Node:
        arms = []
        for arm in children(node.child_by_field_name("body"), "case_statement"):
            label = arm.child_by_field_name("value")
            body = [self.statement(each) for each in arm.named_children if each != label]
            arms.append((label and self.expression(label), body))
        return ("switch", self.part(node, "condition"), arms)


def _specifiers(node: Syntax) -> list[str]:
    return [text(each) for each in children(node, "storage_class_specifier")]


def _names(declarator: Syntax) -> str | list[str]:
    if declarator.type == "structured_binding_declarator":
        return [text(each) for each in declarator.named_children]
    return text(declarator)
