"""C++ statements and declarations, from tree-sitter's tree to the evaluator's."""

from collections.abc import Callable
from dataclasses import replace

from opconform.importers.cpp.expressions import ExpressionReader
from opconform.importers.evaluator import tree
from opconform.importers.grammar import Syntax, children, parse, text, unreadable

_NOTHING = tree.StatementList()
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

_TemplateHead = tuple[tree.TemplateParameter, ...]  # empty for `template <>`


def read_declarations(root: Syntax) -> tree.Declarations:
    found = tree.Declarations()
    _DeclarationReader().collect(root, found)
    return found


def read_expression(source: str) -> tree.Expression:
    root = parse("cpp", f"auto _ = {source};")
    if root.has_error:
        return tree.NotUnderstood("does not parse")
    return _DeclarationReader().part(
        root.named_children[0].child_by_field_name("declarator"), "value"
    )


class _DeclarationReader(ExpressionReader):
    def collect(self, parent: Syntax, into: tree.Declarations) -> None:
        for node in parent.named_children:
            if node.type in _CONTAINERS:
                self.collect(node, into)
            elif node.type == "template_declaration":
                parameters = node.child_by_field_name("parameters")
                self._declare(node.named_children[-1], into, self._template_head(parameters))
            else:
                self._declare(node, into, None)

    def _declare(
        self, node: Syntax, into: tree.Declarations, template: _TemplateHead | None
    ) -> None:
        if node.type == "function_definition":
            self._add_function(node, node.child_by_field_name("declarator"), into, template)
            return
        specifier = node if node.type.endswith("_specifier") else node.child_by_field_name("type")
        statements: list[tree.Alias | tree.Variable | tree.NotUnderstood] = []
        if specifier is not None and specifier.child_by_field_name("body"):
            if specifier.type in _CLASSES and specifier.child_by_field_name("name"):
                made = self._class(specifier, template or ())
                into.classes[made.name].append(made)
                for name, nested in made.members.classes.items():
                    into.classes[name] += nested
            elif specifier.type == "enum_specifier":
                statements += self._enumeration(specifier)
        is_static = bool(statements) or node.type in _ALIASES or "static" in _specifiers(node)
        if node.has_error:
            return
        if node.type in _ALIASES:
            alias = self._alias(node)
            if template:
                alias = replace(alias, target=tree.AliasTemplate(template, alias.target))
            statements.append(alias)
        elif node.type in ("declaration", "field_declaration"):
            for declarator in node.children_by_field_name("declarator"):
                if self._add_function(node, declarator, into, template) or template:
                    continue
                if "extern" not in _specifiers(node):
                    statements.append(self._variable(node, declarator))
        for statement in statements:
            if not isinstance(statement, tree.NotUnderstood) and isinstance(statement.name, str):
                into.variables[statement.name].append(statement)
                if is_static:
                    into.statics.add(statement.name)

    def _class(self, node: Syntax, template: _TemplateHead) -> tree.Class:
        name = self.part(node, "name")
        bases = tuple(
            self.expression(base)
            for clause in children(node, "base_class_clause")
            for base in clause.named_children
            if base.type != "access_specifier"
        )
        members = tree.Declarations()
        self.collect(node.child_by_field_name("body"), members)
        specialised = name.template if isinstance(name, tree.Name) else None
        return tree.Class(tree.word_of(name), bases, members, template, specialised)

    def _enumeration(self, node: Syntax) -> list[tree.Alias]:
        name = node.child_by_field_name("name")
        statements = [tree.Alias(text(name), tree.Name("int"))] if name else []
        prefixes = [f"{text(name)}::"] if name else []
        if not any(child.type in ("class", "struct") for child in node.children):
            prefixes.append("")
        base: tree.Expression = tree.Constant(0)
        offset = 0
        for enumerator in children(node.child_by_field_name("body"), "enumerator"):
            if enumerator.child_by_field_name("value"):
                base, offset = self.part(enumerator, "value"), 0
            word = text(enumerator.child_by_field_name("name"))
            value = tree.Binary("+", base, tree.Constant(offset))
            statements += [tree.Alias(prefix + word, value) for prefix in prefixes]
            offset += 1
        return statements

    def _add_function(
        self,
        node: Syntax,
        declarator: Syntax,
        into: tree.Declarations,
        template: _TemplateHead | None,
    ) -> bool:
        head, returns = self.declared(node, declarator)
        if head is None or head.type != "function_declarator":
            return False
        named = head.child_by_field_name("declarator")
        name = self.expression(named)
        if not isinstance(name, tree.Name):
            name = tree.Name(text(named).replace(" ", ""))  # an operator or a destructor
        body = node.child_by_field_name("body")
        function = tree.Function(
            name.word,
            self._parameters(head.child_by_field_name("parameters")),
            returns,
            (lambda: self.statement(body)) if body else None,
            template or (),
            (name.template or ()) if template == () else None,
            tuple(
                self._member_initializer(initializer)
                for group in children(node, "field_initializer_list")
                for initializer in group.named_children
            ),
        )
        into.functions[_function_key(name, named)].append(function)
        return True

    def _member_initializer(self, node: Syntax) -> tree.MemberInitializer:
        member, given = node.named_children[0], node.named_children[-1]
        braced = given.type == "initializer_list"
        return tree.MemberInitializer(text(member), self.expression(given), braced)

    def _template_head(self, node: Syntax) -> _TemplateHead:
        return tuple(
            self._type_parameter(child, index)
            if "type_parameter" in child.type
            else self._parameter(child, index)
            for index, child in enumerate(node.named_children)
        )

    def _type_parameter(self, node: Syntax, index: int) -> tree.TypeParameter:
        default = node.child_by_field_name("default_type")
        name = node.child_by_field_name("name")
        name = name or next((child for child in node.named_children if child != default), None)
        word = text(name) if name else f"unnamed {index}"
        return tree.TypeParameter(word, default and self.expression(default))

    def _parameters(self, node: Syntax) -> tuple[tree.Parameter, ...]:
        if text(node).replace(" ", "") == "(void)":
            return ()
        return tuple(
            self._parameter(child, index) for index, child in enumerate(node.named_children)
        )

    def _parameter(self, node: Syntax, index: int) -> tree.Parameter:
        default = node.child_by_field_name("default_value")
        name, spec = self.declared(node, node.child_by_field_name("declarator"))
        if name is not None and name.type == "function_declarator":
            name, spec = self.declared(node, name.child_by_field_name("declarator"))[0], tree.AUTO
        if spec.extents and not spec.reference:  # an array decays
            spec = replace(spec, pointers=1, extents=())
        word = text(name) if name else f"unnamed {index}"
        return tree.Parameter(word, spec, default and self.expression(default))

    def _read_lambda_expression(self, node: Syntax) -> tree.Expression:
        head = node.child_by_field_name("declarator")
        parameters = self._parameters(head.child_by_field_name("parameters")) if head else ()
        trailing = next(children(head, "trailing_return_type"), None) if head else None
        returns = self.expression(trailing.named_children[0]) if trailing else tree.AUTO
        body = node.child_by_field_name("body")
        spec = tree.TypeSpec(returns)
        function = tree.Function("a lambda", parameters, spec, lambda: self.statement(body))
        return tree.Lambda(function, "&" in text(node.child_by_field_name("captures")))

    def _alias(self, node: Syntax) -> tree.Alias:
        if node.type == "alias_declaration":
            return tree.Alias(text(node.child_by_field_name("name")), self.part(node, "type"))
        name, spec = self.declared(node, node.child_by_field_name("declarator"))
        return tree.Alias(text(name), spec)

    def _variable(self, node: Syntax, declarator: Syntax) -> tree.Variable | tree.NotUnderstood:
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
            if not isinstance(call, tree.FunctionCall):
                return tree.NotUnderstood("does not parse")
            word = text(name.child_by_field_name("declarator"))
            return tree.Variable(word, spec, tree.InitializerList(call.arguments), "()")
        initializer = value and self.expression(value)
        if value is None or has_equals:
            return tree.Variable(_names(name), spec, initializer)
        is_called = value.type == "argument_list"
        return tree.Variable(_names(name), spec, initializer, "()" if is_called else "{}")

    def statement(self, node: Syntax) -> tree.Statement:
        if node.type == "compound_statement":
            if node.children[-1].is_missing:
                return unreadable(node)
            return tree.Compound(tuple(map(self.statement, node.named_children)))
        if node.has_error:
            return unreadable(node)
        if node.type in _WITHOUT_EFFECT:
            return _NOTHING
        if node.type in _ALIASES:
            return self._alias(node)
        if node.type in _CLASSES:
            return tree.LocalClass(self._class(node, ()))
        kind = node.type.removesuffix("_statement")
        read: Callable[[Syntax], tree.Statement] = getattr(self, f"_statement_{kind}", unreadable)
        return read(node)

    def _statement_expression(self, node: Syntax) -> tree.Statement:
        return tree.ExpressionStatement(self._inner(node)) if node.named_children else _NOTHING

    def _statement_declaration(self, node: Syntax) -> tree.Statement:
        declarators = node.children_by_field_name("declarator")
        return tree.StatementList(
            tuple(self._variable(node, declarator) for declarator in declarators)
        )

    def _statement_enum_specifier(self, node: Syntax) -> tree.Statement:
        return tree.StatementList(tuple(self._enumeration(node)))

    def _statement_return(self, node: Syntax) -> tree.Statement:
        return tree.Return(self._inner(node) if node.named_children else None)

    def _statement_break(self, node: Syntax) -> tree.Statement:
        return tree.Break()

    def _statement_continue(self, node: Syntax) -> tree.Statement:
        return tree.Continue()

    def _statement_try(self, node: Syntax) -> tree.Statement:
        return self._body(node)  # nothing that is understood throws

    def _body(self, node: Syntax) -> tree.Statement:
        return self.statement(node.child_by_field_name("body"))

    def _read_condition_clause(self, node: Syntax) -> tree.Expression:
        return unreadable(node) if node.child_by_field_name("initializer") else self._inner(node)

    def _statement_if(self, node: Syntax) -> tree.Statement:
        then = self.statement(node.child_by_field_name("consequence"))
        other = node.child_by_field_name("alternative")
        otherwise = self.statement(other.named_children[-1]) if other else None
        return tree.If(self.part(node, "condition"), then, otherwise)

    def _statement_while(self, node: Syntax) -> tree.Statement:
        tests_first = node.type == "while_statement"
        return tree.Loop(self.part(node, "condition"), self._body(node), tests_first=tests_first)

    _statement_do = _statement_while

    def _statement_for(self, node: Syntax) -> tree.Statement:
        start, test, update = map(node.child_by_field_name, ("initializer", "condition", "update"))
        condition = self.expression(test) if test else tree.Constant(True)
        loop = tree.Loop(condition, self._body(node), update and self.expression(update))
        if start is None:
            return loop
        if start.type == "declaration":
            return tree.Compound((self.statement(start), loop))
        return tree.Compound((tree.ExpressionStatement(self.expression(start)), loop))

    def _statement_for_range_loop(self, node: Syntax) -> tree.Statement:
        name, spec = self.declared(node, node.child_by_field_name("declarator"))
        return tree.ForEach(_names(name), spec, self.part(node, "right"), self._body(node))

    def _statement_switch(self, node: Syntax) -> tree.Statement:
        arms = []
        for arm in children(node.child_by_field_name("body"), "case_statement"):
            label = arm.child_by_field_name("value")
            body = tuple(self.statement(child) for child in arm.named_children if child != label)
            arms.append(tree.SwitchArm(label and self.expression(label), body))
        return tree.Switch(self.part(node, "condition"), tuple(arms))


def _function_key(name: tree.Name, written: Syntax) -> str:
    """`f`, or `Owner::f` for a function that is defined outside its class or namespace."""
    if name.qualifier is None:
        return name.word
    if not isinstance(name.qualifier, tree.Name):  # no call will find it
        return text(written)
    return f"{name.qualifier.word}::{name.word}" if name.qualifier.word else name.word


def _specifiers(node: Syntax) -> list[str]:
    return list(map(text, children(node, "storage_class_specifier")))


def _names(declarator: Syntax) -> str | tuple[str, ...]:
    if declarator.type == "structured_binding_declarator":
        return tuple(map(text, declarator.named_children))
    return text(declarator)
