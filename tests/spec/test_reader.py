import math

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from glmsym import GlmsymError
from glmsym.core.precise import value
from glmsym.spec.reader import Vocabulary, read_expression

X, Y = sp.symbols("x y", positive=True)
NAMES = Vocabulary({"x": X, "y": Y})


def read(text):
    return read_expression(text, NAMES, "density")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -9),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("x**y / 2 * 4", 18),
        ("x - y - 1", 0),
        ("x!^2", 36),
        ("y^x!", 64),
        ("1e-1 + .4", 0.5),
        ("x² · y − 1", 17),
        ("|y - x| + abs(-y)", 3),
        ("e^y", math.exp(2)),
        ("erf(1/y) + erfc(x)", math.erf(0.5) + math.erfc(3)),
        ("binomial(x, y) * beta(x, y) * Γ(x)", 0.5),
        ("sum(j*x, j, 1, 4) + Product(y, (j, 1, 3))", 38),
        ("sum(x^j / j!, j, 0, oo)", math.exp(3)),
        ("sum(j, j, 1, x)", 6),
        ("[y = 2] + 10*[y = 0] + if(y = 1, 5, 7) + 0^y", 8),
        ("zeta(y)", math.pi**2 / 6),
    ],
)
def test_reads_plain_mathematics(text, expected):
    assert value(read(text), {X: 3, Y: 2}) == pytest.approx(expected, rel=1e-14)


def combined(parts):
    """Text with its value, computed by Python's own arithmetic."""
    operations = {"+": float.__add__, "-": float.__sub__, "*": float.__mul__}
    binary = st.builds(
        lambda a, sign, b: (f"({a[0]} {sign} {b[0]})", operations[sign](a[1], b[1])),
        parts,
        st.sampled_from(list(operations)),
        parts,
    )
    return (
        binary | parts.map(lambda a: (f"cos({a[0]})^2", math.cos(a[1]) ** 2)) | parts.map(lambda a: (f"-{a[0]}", -a[1]))
    )


@given(st.recursive(st.sampled_from([("x", 3.0), ("y", 2.0), ("0.25", 0.25), ("pi", math.pi)]), combined, max_leaves=8))
def test_agrees_with_python_arithmetic(case):
    text, expected = case
    assert value(read(text), {X: 3, Y: 2}) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').system('true')", "not a known function"),
        ("x.real", "unexpected '.'"),
        ("lambda: 1", "lambda is not declared"),
        ("E * x", "E is not declared"),
        ("I * x", "I is not declared"),
        ("9^9^9^9", "too large"),
        ("(2*x)^(10^9)", "too large"),
        ("exp(10^12 * log(2))", "too large"),
        ("factorial(10^9)", "too large"),
        ("(10^9)!", "too large"),
        ("(1/4)^(999^1e-300 - 2)", "more decimals than the limit"),
        ("exp(exp(exp(100)))", "too large"),
        ("besseli(10^900, x)", "too large"),
        ("polylog(10^9, 1/2)", "too large"),
        ("zeta(2, 10^900)", "too large"),
        ("floor(exp(999))", "too large"),
        ("(" * 4000 + "x" + ")" * 4000, "nested more deeply"),
        ("x+" * 6000 + "x", "longer than the limit"),
        ("sum(x, j, 1, 10^12)", "more terms than the limit"),
        ("sum(sum(sum(sum(x, a, 1, 99), b, 1, 99), c, 1, 99), d, 1, 99)", "longer than the limit"),
        ("2x", "write \\* for a product"),
        ("x(1 - y)", "write x\\*"),
        ("expp(x)", "did you mean exp"),
        ("exp(x, y)", "takes 1 argument"),
        ("1/0", "not a real number"),
        ("sqrt(-1)", "not a real number"),
        ("x +", "ends too soon"),
    ],
    ids=lambda text: text[:24],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(GlmsymError, match=cause):
        read(text)


def test_an_error_marks_its_place():
    with pytest.raises(GlmsymError) as caught:
        read("x * (1 - q)")
    heading, excerpt, caret = str(caught.value).splitlines()
    assert heading.startswith("density, column 10")
    assert excerpt[caret.index("^")] == "q"


TOKENS = [
    *"xyj()[]|,+-*/^!=09",
    "oo",
    "1e9",
    ".5",
    "sum(",
    "product(",
    "if(",
    "gamma(",
    "log(",
    "zeta(",
    "binomial(",
    "'",
    "½",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(TOKENS), max_size=14))
def test_any_text_is_read_or_refused(tokens):
    try:
        expression = read("".join(tokens))
    except GlmsymError as error:
        assert str(error).startswith("density")
    else:
        assert {symbol.name for symbol in expression.free_symbols} <= {"x", "y", "j"}
