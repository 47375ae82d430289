"""The C preprocessor, keeping every line where it was.

It also rewrites what the grammar stumbles on: each test macro becomes a plain function's head,
whatever its name; a default argument in braces gets a type, and an enable_if parameter a name.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from opconform.importers.limits import MAX_EXPANSION_BYTES, MAX_NESTING, Abandoned

_RAW_STRING = r'\bR"(?P<fence>\w{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
_QUOTED = _RAW_STRING + r"""|"(?:[^"\\\n]++|\\.)*+"|(?<!\w)'(?:\\.|[^'\\\n])+'"""
_COMMENT = re.compile(rf"{_QUOTED}|(?P<comment>//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_WORD = re.compile(rf"{_QUOTED}|(?<!\w)(?<!\d\.)(?P<word>[A-Za-z_]\w*)", re.DOTALL)
_NESTING = re.compile(rf"{_QUOTED}|[(),]", re.DOTALL)
_PARAMETER = re.compile(rf"{_QUOTED}|(?P<before>##\s*|#\s*)?\b(?P<word>\w+)(?P<after>\s*(?=##))?")
_BRACED_DEFAULT = re.compile(
    _QUOTED + r"|(?P<equals>=)(?=\s*\{(?:[^{};]++|\{[^{};]*+\})*+\}\s*[,)])", re.DOTALL
)
_UNNAMED_GUARD = re.compile(r"::type *\* *=")
UNTYPED = "opconform_untyped"
_OPENING = re.compile(r"\s*\(")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\[ \t]*\n|[^\n])*)", re.MULTILINE)
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)")
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")

TEST_MACROS = (
    "TEST",
    "TEST_F",
    "TEST_P",
    "TYPED_TEST",
    "TYPED_TEST_P",
    "TEST_CASE",
    "TEST_CASE_FIXTURE",
    "TEST_CASE_TEMPLATE",
    "BOOST_AUTO_TEST_CASE",
    "BOOST_AUTO_TEST_CASE_TEMPLATE",
    "BOOST_FIXTURE_TEST_CASE",
)


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    body: str


@dataclass(frozen=True)
class TestHead:
    macro: str
    arguments: list[str]
    line: int
    function: str | None  # None: inside an #if that is false


@dataclass
class Preprocessor:
    """`fixed` macros stand for a test framework's own, and outlast any definition in the source."""

    fixed: Mapping[str, Macro]
    include: Callable[[str], Mapping[str, Macro]]
    is_true: Callable[[str], bool]  # evaluates the expanded condition of an #if
    is_enabled: Callable[[str], bool] = lambda name: False  # flags that the build would define
    macros: dict[str, Macro] = field(default_factory=dict)
    tests: list[TestHead] = field(default_factory=list)
    _expanded: int = 0
    _active: bool = True

    def run(self, text: str) -> str:
        text = _COMMENT.sub(_blank_comment, text)
        self.macros.update(self.fixed)
        pieces: list[str] = []
        # For each open #if: whether the code around it is active, and whether a branch was taken.
        conditions: list[tuple[bool, bool]] = []
        position, line = 0, 1
        for directive in (*_DIRECTIVE.finditer(text), None):
            code = text[position : directive.start() if directive else None]
            expanded = self._expand(code, frozenset(), line, outermost=True)
            pieces.append(expanded if self._active else "\n" * code.count("\n"))
            if directive:
                rest = re.sub(r"\\[ \t]*\n", " ", directive[2]).strip()
                self._obey(directive[1], rest, conditions)
                pieces.append("\n" * directive[0].count("\n"))
                line += code.count("\n") + directive[0].count("\n")
                position = directive.end()
        text = _UNNAMED_GUARD.sub("::type* opconform_unnamed =", "".join(pieces))
        return _BRACED_DEFAULT.sub(_typed_default, text)

    def _obey(self, word: str, rest: str, conditions: list[tuple[bool, bool]]) -> None:
        if word in ("if", "ifdef", "ifndef"):
            outer = self._active
            self._active = outer and self._holds(word, rest)
            conditions.append((outer, self._active))
        elif word in ("elif", "else", "endif") and conditions:
            outer, taken = conditions.pop()
            self._active = outer
            if word != "endif":
                self._active = outer and not taken and (word == "else" or self._holds("if", rest))
                conditions.append((outer, taken or self._active))
        elif not self._active:
            return
        elif word == "include":
            self.macros.update(self.include(rest[1:-1]))
        elif word == "undef" and rest not in self.fixed:
            self.macros.pop(rest, None)
        elif word == "define" and (parts := _DEFINITION.match(rest)):
            names = None if parts[2] is None else tuple(re.findall(r"\w+|\.\.\.", parts[2]))
            self.macros[parts[1]] = self.fixed.get(parts[1], Macro(names, parts[3].strip()))

    def _holds(self, word: str, rest: str) -> bool:
        def defined(name: str) -> bool:
            return name in self.macros or self.is_enabled(name)

        if word != "if":
            return defined(rest) == (word == "ifdef")
        rest = _DEFINED.sub(lambda match: str(int(defined(match[1] or match[2]))), rest)
        rest = self._expand(rest, frozenset(), 0)
        rest = re.sub(r"\btrue\b", "1", rest)
        return self.is_true(re.sub(r"\b[A-Za-z_]\w*", lambda m: str(int(defined(m[0]))), rest))

    def _expand(self, text: str, hidden: frozenset[str], line: int, outermost: bool = False) -> str:
        if len(hidden) > MAX_NESTING:
            raise Abandoned(f"its macros nest more than {MAX_NESTING} deep")
        pieces, copied = [], 0
        for match in _WORD.finditer(text):
            name = match["word"]
            macro = self.macros.get(name) if self._active else None
            if (macro is None and name not in TEST_MACROS) or name in hidden:
                continue
            if match.start() < copied:
                continue
            arguments: list[str] = []
            end = match.end()
            if name in TEST_MACROS or (macro and macro.parameters is not None):
                if not (opening := _OPENING.match(text, end)):
                    continue
                arguments, end = _split_arguments(text, opening.end())
                if not arguments:
                    self._counted(text)  # the search went to the end
                    continue
            if outermost:
                line += text.count("\n", copied, match.start())
            if macro is None or name in TEST_MACROS:
                replacement = self._test_head(name, arguments, line)
            else:
                replacement = self._replace(name, macro, arguments, hidden, line)
            newlines = text.count("\n", match.start(), end) if outermost else 0
            pieces += [text[copied : match.start()], " ", replacement, " ", "\n" * newlines]
            copied, line = end, line + newlines
        return "".join(pieces) + text[copied:]

    def _test_head(self, macro: str, arguments: list[str], line: int) -> str:
        function = f"opconform_test_{len(self.tests)}"
        self.tests.append(TestHead(macro, arguments, line, function if self._active else None))
        return f"void {function}()"

    def _replace(
        self, name: str, macro: Macro, arguments: list[str], hidden: frozenset[str], line: int
    ) -> str:
        given = dict(zip(macro.parameters or (), arguments, strict=False))
        if macro.parameters and macro.parameters[-1] == "...":
            given["__VA_ARGS__"] = ", ".join(arguments[len(macro.parameters) - 1 :])

        def substitute(match: re.Match[str]) -> str:
            before = (match["before"] or "").strip()
            if match["word"] not in given:
                return match[0]
            argument = given[match["word"]]
            if before == "#":
                argument = '"' + re.sub(r'(["\\])', r"\\\1", argument) + '"'
            elif before or match["after"] is not None:
                argument = before + argument
            else:
                argument = self._expand(self._counted(argument), hidden, line)
            return self._counted(argument)

        body = self._counted(_PARAMETER.sub(substitute, macro.body))
        if "##" in body:
            body = re.sub(r"\s*##\s*", "", re.sub(r",\s*##\s*\)", ")", body))
        return self._expand(body, hidden | {name}, line)

    def _counted(self, text: str) -> str:
        self._expanded += len(text) + 128  # an empty expansion takes time too
        if self._expanded > MAX_EXPANSION_BYTES:
            raise Abandoned(f"its macros expand to more than {MAX_EXPANSION_BYTES >> 20} MiB")
        return text


def _typed_default(match: re.Match[str]) -> str:
    return f"= {UNTYPED}" if match["equals"] else match[0]


def _blank_comment(match: re.Match[str]) -> str:
    if not match["comment"]:
        return match[0]
    if "\n" not in match[0]:
        return " "
    # Inside a directive, the lines of a comment must not end it.
    start = match.string.rfind("\n", 0, match.start()) + 1
    continues = match.string[start : start + 80].lstrip().startswith("#")
    continues = continues or match.string.endswith("\\\n", 0, start)
    return " " + ("\\\n" if continues else "\n") * match[0].count("\n")


def _split_arguments(text: str, start: int) -> tuple[list[str], int]:
    """A macro's arguments and where they end; none if they never do."""
    arguments, depth = [], 0
    for match in _NESTING.finditer(text, start):
        if depth == 0 and match[0] in (",", ")"):
            arguments.append(text[start : match.start()].replace("\n", " ").strip())
            start = match.end()
            if match[0] == ")":
                return arguments, start
        depth += {"(": 1, ")": -1}.get(match[0], 0)
    return [], start
