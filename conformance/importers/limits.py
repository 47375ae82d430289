"""How far the importer goes before it gives up. docs/importing.md states these limits."""

MAX_FILE_BYTES = 8 << 20
MAX_EXPANSION_BYTES = 16 << 20
MAX_NESTING = 48  # of macros, includes and calls
MAX_BLOCK_STEPS = 1_000_000
MAX_BLOCK_ELEMENTS = 4_000_000
MAX_BLOCK_RUNS = 2_000
MAX_BLOCK_DOUBTS = 2_000  # calls not understood; so many mean a loop that draws random data
MAX_CASE_ELEMENTS = 250_000
# Once a file's blocks have taken so many steps together, each of the rest gets only so many.
STEPS_AFTER = {2_000_000: 30_000, 8_000_000: 0}

# What our own code raises on source that uses the language, or an API, in a way it does not model.
MISUSE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)

# Filling an element costs far less than evaluating an expression.
_ELEMENTS_PER_STEP = 8


class Unreadable(Exception):
    """One value or call is not understood. What does not depend on it can still be read."""


class Abandoned(Exception):
    """Nothing after this point of the test block, or of the file, can be trusted."""


class Budget:
    """The work left to one file, and to the block that is being read."""

    def __init__(self) -> None:
        self._file_steps = 0
        self._granted = self.steps = 0
        self._elements = 0

    def start_block(self) -> None:
        self._file_steps += self._granted - self.steps
        allowed = [steps for spent, steps in STEPS_AFTER.items() if self._file_steps > spent]
        self._granted = self.steps = min(allowed, default=MAX_BLOCK_STEPS)
        self._elements = MAX_BLOCK_ELEMENTS

    def step(self, count: int = 1) -> None:
        self.steps -= count
        if self.steps < 0:
            cause = "" if self._granted == MAX_BLOCK_STEPS else ", as its file has taken many"
            raise Abandoned(f"takes too many steps: more than {self._granted:,}{cause}")

    def allocate(self, count: int) -> int:
        """Call before making `count` elements."""
        if count < 0:
            raise Unreadable("asks for a negative number of elements")
        self._elements -= count
        if self._elements < 0:
            raise Abandoned(f"allocates more than {MAX_BLOCK_ELEMENTS:,} elements")
        self.walk(count)
        return count

    def walk(self, count: int) -> None:
        self.step(count // _ELEMENTS_PER_STEP)
