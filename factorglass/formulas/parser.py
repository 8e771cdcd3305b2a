"""From text to a `Formula`, by recursive descent. Nothing in the text is ever run."""

import math
import re
from typing import NamedTuple, NoReturn

from factorglass.errors import SettingsError, nearest
from factorglass.formulas.operators import ALIASES, OPERATORS, Operator, lookback
from factorglass.formulas.terminals import TERMINALS, terminals_of
from factorglass.formulas.tree import INFIX, NUMBER, Formula

MAX_LENGTH = 2000
MAX_DEPTH = 50
MAX_WINDOW = 500
MAX_LOOKBACK = 1000

_TOKEN = re.compile(r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>\w+)|\S")
_BY_SYMBOL = {symbol: (name, binding) for name, (symbol, binding) in INFIX.items()}
_SHOWN_AROUND = 50


class FormulaError(SettingsError):
    """A formula can't be read. The message shows the place."""


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int

    def __str__(self) -> str:
        return repr(self.text) if self.text else "the end"


def parse(text: str) -> Formula:
    """The formula that `text` spells. `parse(str(formula))` gives the same formula back."""
    if not isinstance(text, str):
        raise FormulaError(f"A formula is text, not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"A formula may have {MAX_LENGTH} characters, and this one has {len(text)}.")
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        found = [_Token(match.lastgroup, match.group(), match.start()) for match in _TOKEN.finditer(text)]
        self.ahead = [_Token(None, "", len(text)), *reversed(found)]

    def fail(self, token: _Token, problem: str) -> NoReturn:
        left = max(0, token.start - _SHOWN_AROUND)
        shown = "".join(c if c.isprintable() else " " for c in self.text[left : token.start + _SHOWN_AROUND])
        pointer = " " * (token.start - left) + "^"
        raise FormulaError(f"Formula, character {token.start + 1}: {problem}\n  {shown}\n  {pointer}")

    def expect(self, symbol: str, reason: str) -> None:
        token = self.ahead.pop()
        if token.text != symbol:
            self.fail(token, f"expected {reason}, found {token}.")

    def whole(self) -> Formula:
        first = self.ahead[-1]
        formula = self.expression(0)
        self.expect("", "an operator or the end")
        if not terminals_of([formula]):
            self.fail(first, f"this is a constant. Use one of {', '.join(TERMINALS)}.")
        return formula

    def built(self, token: _Token, name: str, *arguments: Formula, number: float | None = None) -> Formula:
        formula = Formula(name, arguments, number)
        self.check_depth(token, formula.depth)
        if number is not None and lookback(formula) > MAX_LOOKBACK:
            self.fail(token, f"this looks back {lookback(formula)} days, and the limit is {MAX_LOOKBACK}.")
        return formula

    def check_depth(self, token: _Token, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.fail(token, f"operators and brackets may be nested {MAX_DEPTH} deep.")

    def expression(self, nesting: int, least_binding: int = 1) -> Formula:
        left = self.operand(nesting)
        while _BY_SYMBOL.get(self.ahead[-1].text, ("", 0))[1] >= least_binding:
            token = self.ahead.pop()
            name, binding = _BY_SYMBOL[token.text]
            left = self.built(token, name, left, self.expression(nesting, binding + 1))
        return left

    def operand(self, nesting: int) -> Formula:
        token = self.ahead.pop()
        self.check_depth(token, nesting)
        if token.text == "-":
            # The bracket of `-(a + b)` is the same level as its sign, as it is in `neg(a + b)`.
            return self.built(token, "neg", self.operand(nesting + (self.ahead[-1].text != "(")))
        if token.text == "(":
            inner = self.expression(nesting + 1)
            self.expect(")", "')'")
            return inner
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                self.fail(token, "this number is too large.")
            return Formula(NUMBER, number=float(token.text))
        if token.kind != "name":
            self.fail(token, f"expected a terminal, a number or an operator, found {token}.")
        name = ALIASES.get(token.text, token.text)
        if name in OPERATORS:
            return self.call(token, name, nesting + 1)
        if name not in TERMINALS:
            known = OPERATORS if self.ahead[-1].text == "(" else TERMINALS
            self.fail(token, f"unknown name {token}. {nearest(name, known)}")
        return Formula(name)

    def call(self, token: _Token, name: str, nesting: int) -> Formula:
        operator = OPERATORS[name]
        slots = ["x", "y"][: operator.arity] + ([operator.number] if operator.number else [])
        usage = f"as in {token.text}({', '.join(slots)})"
        arguments = []
        for opening in "(,"[: operator.arity]:
            self.expect(opening, f"{opening!r} {usage}")
            first = self.ahead[-1]
            arguments.append(self.expression(nesting))
            is_cellwise = operator.number in (None, "exponent") and not name.startswith(("rank", "scale"))
            if not is_cellwise and not terminals_of(arguments[-1:]):
                self.fail(first, f"expected a series, found a constant; call it {usage}.")
        number = None
        if operator.number:
            self.expect(",", f"',' {usage}")
            number = self.literal(operator)
        self.expect(")", f"')' {usage}")
        return self.built(token, name, *arguments, number=number)

    def literal(self, operator: Operator) -> float:
        token = self.ahead.pop()
        number = float(token.text) if token.kind == "number" else math.nan
        if operator.number == "exponent":
            if not 0 < number < math.inf:
                self.fail(token, "the exponent must be a positive number.")
        elif not (operator.least_days <= number <= MAX_WINDOW and number.is_integer()):
            span = f"from {operator.least_days} to {MAX_WINDOW}"
            self.fail(token, f"the {operator.number} must be a whole number of days {span}.")
        return number
