"""Finding what a name means: variables, types, and the members of the source's classes."""

from dataclasses import replace
from functools import cached_property

from opconform.importers.evaluator import tree
from opconform.importers.evaluator.objects import Objects, as_type
from opconform.importers.evaluator.values import (
    MISSING,
    Cell,
    Instance,
    Overloads,
    Place,
    Scope,
    Template,
    Type,
    Unknown,
    Value,
)
from opconform.importers.limits import Unreadable


class Lookup(Objects):
    @cached_property
    def _globals(self) -> dict[str, Place]:
        """Those in use. Each block starts afresh, so that none depends on the one before."""
        return {}

    def template_arguments(
        self, nodes: tuple[tree.Expression, ...] | None, scope: Scope
    ) -> tuple[Value, ...]:
        return tuple(self.evaluate(node, scope) for node in nodes) if nodes else ()

    def specialise(
        self, value: Value, nodes: tuple[tree.Expression, ...] | None, scope: Scope
    ) -> Value:
        """`value<nodes>`, for a type or a variable template."""
        if nodes is None or not isinstance(value, Type | Template):
            return value
        args = self.template_arguments(nodes, scope)
        if isinstance(value, Type):
            return replace(value, args=args)
        try:
            return value.apply(*args)
        except Unreadable as error:
            return Unknown(str(error))
        except TypeError:
            return Unknown("uses a template in a form that is not understood")

    def look_up(self, name: str, qualifier: tree.Expression | None, scope: Scope) -> Value:
        if qualifier is None:
            place = scope.find(name)
            found = place.value if place else self._unqualified(name)
            if found is MISSING:
                found = self.api.resolve("", name)
        else:
            found = self._qualified(name, qualifier, scope)
        if found is MISSING:
            return Unknown(f"uses a name that is not defined in the files read: {name}")
        return found

    def _unqualified(self, name: str) -> Value:
        if name in self.api.overrides:
            return self.api.overrides[name]
        if place := self.global_variable(name):
            return place.value
        if name in self.program.classes:
            return Type(name)
        if functions := tree.definitions(self.program.functions.get(name, [])):
            return Overloads(functions, None)
        return self.api.library.get(name, MISSING)

    def _qualified(self, name: str, qualifier: tree.Expression, scope: Scope) -> Value:
        word = tree.word_of(qualifier)
        if word == "std":
            return self.api.library.get(name, MISSING)
        found = self._unqualified(f"{word}::{name}")
        is_method = isinstance(found, Overloads) and word in self.program.classes
        if found is not MISSING and not is_method:
            return found
        if (found := self.api.resolve(word, name)) is not MISSING:
            return found
        owner = self.evaluate(qualifier, scope)
        if isinstance(owner, Type):
            return self._static_member(owner, name, scope)
        # By custom a class is written LikeThis; a namespace never is, and is dropped.
        is_class = (
            not isinstance(qualifier, tree.Name)
            or not word  # the parser made it up, to get past an error
            or qualifier.template is not None
            or (word[0].isupper() and not word.isupper())
        )
        return MISSING if is_class else self._unqualified(name)

    def _static_member(self, owner: Type, name: str, scope: Scope) -> Value:
        if owner.member:
            return owner.member(owner, name)
        if name == "value_type" and owner.args:
            return owner.args[0]
        if owner.name not in self.program.classes:
            return MISSING
        try:
            members = self.lay_out(owner, statics_only=True).scope.names
        except Unreadable as error:
            return Unknown(str(error))
        found = members[name].value if name in members else MISSING
        this = (scope.find("this") or Cell(None)).value
        if isinstance(found, Overloads) and isinstance(this, Instance) and name in this.scope.names:
            return Overloads(found.functions, this.scope)  # Base::method()
        return found

    def global_variable(self, name: str) -> Place | None:
        if name not in self._globals and (statements := self.program.variables.get(name)):
            self._globals[name] = Cell(Unknown(f"uses a name that has several meanings: {name}"))
            if len(statements) == 1:
                scope = Scope(None)
                self.execute(statements[0], scope)
                self._globals[name] = scope.names[name]
        return self._globals.get(name)

    def bind_template(
        self, parameters: tuple[tree.TemplateParameter, ...], given: dict[str, Value], scope: Scope
    ) -> bool:
        """Defines a template's parameters in `scope`. False if one is left without a value."""
        for parameter in parameters:
            if parameter.name in given:
                value = given[parameter.name]
            elif parameter.default:
                value = self.evaluate(parameter.default, scope)
            else:
                return False
            if isinstance(parameter, tree.Parameter):
                value = self.convert(value, as_type(self.evaluate(parameter.type, scope)))
            scope.names[parameter.name] = Cell(value, const=True)
        return True

    def lay_out(self, of: Type, statics_only: bool = False) -> Instance:
        """An object whose fields have their default values, before any constructor has run."""
        instance = Instance(of, Scope(None))
        instance.scope.names["this"] = Cell(instance, const=True)
        self._add_members(instance, of, statics_only)
        return instance

    def _add_members(self, instance: Instance, of: Type, statics_only: bool) -> None:
        self.budget.step()
        chosen, scope = self._class(of), instance.scope
        names = [parameter.name for parameter in chosen.template]
        if not self.bind_template(chosen.template, dict(zip(names, of.args, strict=False)), scope):
            raise Unreadable(f"uses a class template without its arguments: {of.name}")
        for node in chosen.bases:
            base = self.evaluate(node, scope)
            if isinstance(base, Type) and base.name in self.program.classes:
                self._add_members(instance, base, statics_only)
        for name, declared in chosen.members.functions.items():
            outside = self.program.functions.get(f"{chosen.name}::{name}", [])
            if functions := tree.definitions(declared + outside):
                key = constructor_key(of) if name == chosen.name else name
                scope.names[key] = Cell(Overloads(functions, scope), const=True)
        for name, statements in chosen.members.variables.items():
            if name in chosen.members.statics:
                self.execute(statements[0], scope)
            elif not statics_only:
                self.execute(statements[0], scope)
                instance.fields.append(name)

    def _class(self, of: Type) -> tree.Class:
        candidates = self.program.classes[of.name]
        special = [found for found in candidates if found.specialised is not None]
        for found in special:
            if self.template_arguments(found.specialised, Scope(None)) == of.args:
                return found
        general = [found for found in candidates if found.specialised is None]
        if len(general) != 1 or any(found.template for found in special):
            raise Unreadable(f"uses a name that has several meanings: {of.name}")
        return general[0]


def constructor_key(of: Type) -> str:
    """Where an object's scope keeps its constructors: under no name that source can spell."""
    return f"new {of.name}"
