"""A family chosen by --family or by a comment: any name in the catalogue, or the path of a spec."""

from typing import TYPE_CHECKING, Any

from glmsym.checking.notes.document import Place
from glmsym.checking.notes.meaning.family import RESPONSE, Density, Family
from glmsym.checking.notes.meaning.supports import Support
from glmsym.checking.notes.meaning.tables import distributions
from glmsym.checking.notes.syntax.tree import Node, function, make, number, symbol
from glmsym.checking.notes.syntax.vocabulary import GREEK
from glmsym.core.errors import GlmsymError
from glmsym.spec.source import Spec, load_spec, plain_name

if TYPE_CHECKING:
    from glmsym.checking.notes.verdicts.context import Context


def pinned_family(name: str, origin: Place | str, context: "Context") -> Family:
    table = distributions()
    distribution = table.get(plain_name(name))
    if distribution is None:
        spec = load_spec(name)
        names = (spec.name.removesuffix("_2"), *spec.aliases) if "." not in name else ()
        distribution = next((table[each] for each in names if each in table), None)
        if distribution is None:
            return Family([_density_of(spec)], origin, context.scope.section, is_stated=True, is_firm=True)
    return context.name_family(distribution, origin, "", firm=True)


def _density_of(spec: Spec) -> Density:
    from glmsym.spec.model import build_model  # imports SymPy, which other families do not need

    model = build_model(spec)
    domain = model.support
    if not model.is_univariate or (domain.atoms and domain.kind != "points"):
        raise GlmsymError(f"notes cannot be checked against {spec.name}: its support is not a single interval or set")
    support = Support(domain.kind, _tree(domain.lower), _tree(domain.upper), tuple(map(float, domain.atoms)))
    domains = {_tree(each).text: bounds for each, bounds in (model.parameters | model.known).items()}
    ranges = {name: "count" for name, bounds in domains.items() if bounds.kind == "integers"}
    ranges |= {name: "large" for name, bounds in domains.items() if name not in ranges and (bounds.lower >= 1) is True}
    return Density(
        spec.name.replace("_", " "), _tree(model.density), support, tuple(domains), next(iter(domains)), ranges
    )


def _tree(expression: Any) -> Node:
    """A SymPy expression as one of the checker's trees."""
    if expression.is_Symbol:
        return symbol(RESPONSE if expression.name == "y" else GREEK.get(expression.name, expression.name))
    if expression.is_number:
        return Node("num", repr(float(expression)))
    args = [_tree(arg) for arg in expression.args]
    kind = type(expression).__name__.lower()
    if kind in ("add", "mul", "pow"):
        return make(kind, *args)
    if kind == "gamma":
        return function("factorial", make("add", args[0], number(-1)))
    return function({"loggamma": "lgamma"}.get(kind, kind), *args)
