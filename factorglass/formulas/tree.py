"""A formula as an immutable tree that prints itself."""

from collections.abc import Iterator

NUMBER = "number"
INFIX = {"add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "div": ("/", 2)}
"""Each infix operator's symbol, and how tightly it binds."""
_PREFIX_BINDING, _ATOM_BINDING = 3, 4


class Formula:
    """A terminal, a number, or an operator with its arguments. Two formulas are equal if they print alike.

    `number` is a literal's value, or an operator's window, lag or exponent.
    """

    __slots__ = ("arguments", "depth", "name", "number", "size", "text")

    def __init__(self, name: str, arguments: tuple["Formula", ...] = (), number: float | None = None) -> None:
        self.name, self.arguments, self.number = name, arguments, number
        self.depth: int = max((argument.depth + 1 for argument in arguments), default=0)
        self.size: int = 1 + sum(argument.size for argument in arguments)
        self.text: str = self._printed()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.text == other.text

    def walk(self) -> Iterator["Formula"]:
        """Every subformula, each before its arguments."""
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def _printed(self) -> str:
        number = [] if self.number is None else [repr(float(self.number)).removesuffix(".0")]
        if not self.arguments:
            return number[0] if number else self.name
        if self.name == "neg":
            return "-" + self.arguments[0]._operand(_ATOM_BINDING)
        if self.name in INFIX:
            (symbol, binding), (left, right) = INFIX[self.name], self.arguments
            return f"{left._operand(binding)} {symbol} {right._operand(binding + 1)}"
        return f"{self.name}({', '.join([*(argument.text for argument in self.arguments), *number])})"

    def _operand(self, least_binding: int) -> str:
        unary = _PREFIX_BINDING if self.name == "neg" else _ATOM_BINDING
        binding = INFIX[self.name][1] if self.name in INFIX else unary
        return self.text if binding >= least_binding else f"({self.text})"
