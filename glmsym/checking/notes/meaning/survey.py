"""What the formulas of a document show about each symbol: its shape, and whether it is data or a coefficient."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from glmsym.checking.notes.syntax.tree import BINDERS, Node

DENSITY_NAMES = frozenset(("p", "P", "f", "q", "𝓟", "Pr"))
MOMENT_NAMES = frozenset(("E", "𝔼", "Var", "Cov"))
INDEX_LETTERS = frozenset("ijklmncrst")
_COEFFICIENT_LETTERS = "θβwWΘωγαbB"
_FEATURE_LETTERS = "xXφΦzZ"
_NEARBY = 8


@dataclass(frozen=True)
class Shape:
    """The number of indexes that a symbol can take, and whether the first picks an observation."""

    axes: int = 0
    per_row: bool = False


@dataclass(frozen=True)
class _Sighting:
    position: int
    section: int
    axes: int
    whole: bool
    letters: tuple[str, ...]


def is_matrix_letter(node: Node) -> bool:
    return node.kind == "sym" and not node.args and node.text[0] in "XWHΦΣΘΛΩSRVDAZ" and len(node.text) <= 2


def with_arrays_marked(node: Node, wanted: bool = False) -> Node:
    """The tree with `bold` set on each symbol that its place in a product shows to be a whole vector or matrix."""
    kind, args = node.kind, node.args
    if kind == "sym":
        return replace(node, bold=True) if wanted and not node.bold else node
    if kind == "mul":
        cores = [arg.args[0].core if arg.kind == "pow" and arg.args[1].kind == "neg" else arg.core for arg in args]
        turned = [core.kind == "transpose" for core in cores]
        is_design = [core.text in ("X", "Φ") and core.kind == "sym" and not core.args for core in cores]
        beside = any(turned) or any(is_design) or any(core.bold for core in cores)
        matrix = [beside and len(args) > 1 and is_matrix_letter(core) for core in cores]
        marks = [
            matrix[n] or (n > 0 and (matrix[n - 1] or (turned[n - 1] and not _is_outer(cores, n - 1))))
            for n in range(len(args))
        ]
        if wanted and not beside:
            marks = [node.text == "⊙" or arg.kind == "paren" or arg is args[-1] for arg in args]
    elif kind == "transpose":
        marks = [not node.text or wanted or args[0].bold or args[0].text in tuple("xXβ") or args[0].kind == "paren"]
    elif kind == "fn" and node.text in ("norm", "norm1", "diag", "det", "tr"):
        marks = [not any(part.args for part in args[0].find("sym"))] * len(args)
    elif kind == "add":
        marks = [wanted] * len(args)
    elif kind in ("neg", "paren", "either", "fn"):
        marks = [wanted] * len(args)
    elif kind == "call":
        marks = [wanted and not any(arg.bold for arg in node.find("sym"))] + [False] * len(args)
    else:
        marks = [wanted and kind in ("pow", "div")] + [False] * len(args)
    changed = tuple(with_arrays_marked(arg, mark) for arg, mark in zip(args, marks, strict=False))
    return node if all(new is old for new, old in zip(changed, args, strict=True)) else node.with_args(*changed)


def _is_outer(factors: list[Node], at: int) -> bool:
    """Whether the transposed factor closes an outer product x xᵀ."""
    return at > 0 and factors[at - 1].name == factors[at].args[0].name != ""


def index_letters(node: Node) -> list[str]:
    """The letters that stand as a free index somewhere in the tree."""
    used = (index.names for part in node.find("sym", "entry") for index in part.args[part.kind == "entry" :])
    return sorted(frozenset[str]().union(*used) & node.names)


def _is_weight(factor: Node, feature: Node) -> bool:
    """The w of wᵢxᵢⱼ and of wᵢ𝐱ᵢ𝐱ᵢᵀ belongs to an observation."""
    shares_the_row = bool(factor.args) and bool(feature.args) and factor.args[0].key == feature.args[0].key
    return shares_the_row and (len(feature.args) == 2 or feature.bold or factor.args[0].kind == "row")


def linear_predictors(node: Node) -> Iterable[tuple[Node, Node]]:
    """Each coefficient and feature that are multiplied together."""
    for product in node.find("mul"):
        factors = [(f.core.args[0] if f.core.kind == "transpose" else f).head for f in product.args]
        turned = [f.core.kind == "transpose" for f in product.args]
        for at, pair in enumerate(zip(factors, factors[1:], strict=False)):
            # The W of XᵀWX holds weights.
            is_weighted = any(turned[n] and factors[n + 1] and factors[n + 1].text == "W" and n + 2 < len(factors) for n in (at - 1, at) if n >= 0)
            if is_weighted or (not any(turned[at : at + 2]) and any(part and part.text in "zZφ" for part in pair)):
                continue
            for coefficient, feature in (pair, pair[::-1]):
                if coefficient and feature and coefficient.text[0] in _COEFFICIENT_LETTERS:
                    as_vectors = coefficient.bold or feature.bold
                    if _is_weight(coefficient, feature):
                        continue
                    if (as_vectors and feature.text[0] in _FEATURE_LETTERS and coefficient.text[0] != "α") or (
                        feature.text in ("x", "X") and coefficient.args and coefficient.text[0] != "α"
                    ):
                        yield coefficient, feature


@dataclass
class Survey:
    sightings: dict[str, list[_Sighting]] = field(default_factory=lambda: defaultdict(list))
    coefficients: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    features: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    vector_features: set[str] = field(default_factory=set)
    predictors: list[tuple[int, Node]] = field(default_factory=list)
    responses: list[tuple[int, str]] = field(default_factory=list)
    row_letters: set[str] = field(default_factory=set)
    sizes: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # with the indexes that they bound
    limits: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    sections: list[int] = field(default_factory=list)
    targets_are_t: bool = False
    signed_labels: bool = False

    def note(self, members: Sequence[Node], section: int) -> None:
        position = len(self.sections)
        self.sections.append(section)
        for member in members:
            for coefficient, feature in linear_predictors(member):
                self._note_predictor(coefficient, feature, position)
            for node in member.nodes:
                self._note_node(node, position, section)
        if letter := _response_letter(members):
            self.responses.append((position, letter))

    def _note_predictor(self, coefficient: Node, feature: Node, position: int) -> None:
        name = feature.text.lower()
        self.coefficients[coefficient.text].append(position)
        self.features[name].append(position)
        self.predictors.append((position, coefficient))
        if coefficient.bold or feature.bold or len(feature.args) == 2 or index_letters(coefficient):
            self.vector_features.add(name)
        if (coefficient.bold and feature.args) or len(feature.args) == 2:
            shared = {index.key for index in coefficient.args}
            self.row_letters |= {name for index in feature.args if index.key not in shared for name in index.names}

    def _note_node(self, node: Node, position: int, section: int) -> None:
        if node.kind == "sym":
            indexes = [index for index in node.args if index.text != "0"]
            if indexes or node.bold:
                whole = 2 if node.bold and is_matrix_letter(node) else int(node.bold)
                letters = tuple("row" if index.kind == "row" else index.text for index in indexes)
                self.sightings[node.text].append(_Sighting(position, section, len(indexes) + whole, node.bold, letters))
            if node.text == "x" and len(indexes) == 2:
                self.vector_features.add("x")
        elif node.kind in BINDERS and node.args[1].kind != "blank":
            for name in node.args[1].names:
                self.sizes[name].add(node.text)
                self.limits[name].append(position)
        elif node.kind == "pow" and node.args[0].text == "ℝ":
            for name in node.args[1].names:
                self.sizes[name].add("")
        elif node.kind == "add" and len(node.args) == 2 and node.args[1].kind == "neg":
            self.targets_are_t |= {node.args[0].name or node.args[0].text, node.args[1].args[0].name} in (
                {"1", "t"},
                {"y", "t"},
            )

    def is_near(self, positions: Sequence[int], position: int) -> bool:
        at = bisect_left(positions, position)
        return any(self.sections[other] == self.sections[position] for other in positions[max(at - 1, 0) : at + 1])


def _response_letter(members: Sequence[Node]) -> str:
    """The letter that a statement treats as random, if it shows one."""
    if any({"y", "Y"} & member.names for member in members):
        return "y"
    for call in (call for member in members for call in member.find("call")):
        first = call.arguments[0]
        subject = first.args[0] if first.kind == "rel" else first
        if call.name in MOMENT_NAMES and {"x", "X"} & first.names:
            return "x"
        if call.name in DENSITY_NAMES | set("Thu") and subject.core.kind == "sym":
            if subject.name.lower() in ("xknzt" if len(call.arguments) > 1 or first.kind == "rel" else "x"):
                return subject.name.lower()
    return ""


class Setting:
    """The survey as it bears on one statement."""

    def __init__(self, survey: Survey, position: int, members: Sequence[Node], words: str = "", parameters: Collection[str] = ()) -> None:
        self.survey = survey
        self.position = position
        self.members = members
        self.words = words
        self.parameters = parameters
        self.names = frozenset[str]().union(*(member.names for member in members))
        self.nodes = [node for member in members for node in member.nodes]
        self.kinds = {node.kind for node in self.nodes}
        self.shapes = cache(self._find_shapes)
        self.is_coefficient = cache(self._is_coefficient)
        self.is_feature = cache(self._is_feature)

    @cached_property
    def responses(self) -> frozenset[str]:
        """Every name that stands for the response here."""
        seen = self.survey.responses
        at = bisect_left(seen, (self.position + 1, ""))
        after_is_closer = at < len(seen) and (
            at == 0
            or self.survey.sections[seen[at - 1][0]] != self.survey.sections[self.position] == self.survey.sections[seen[at][0]]
        )
        letter = seen[at if after_is_closer else at - 1][1] if seen else "y"
        if self.survey.is_near(self.survey.features.get(letter, ()), self.position):
            letter = "y"
        names = {"t"} if self.survey.targets_are_t and "t" in self.survey.sightings and letter == "y" else {"y", "Y"}
        names |= {letter, letter.upper()} if letter in "xz" else {letter} - {"y"}
        for event in (node.arguments[0] for node in self.nodes if node.kind == "call" and node.name in DENSITY_NAMES):
            if event.kind == "rel" and event.args[0].name in names and event.args[1].kind == "sym":
                if event.args[1].text not in self.letters and event.args[1].text not in self.survey.sizes:
                    names.add(event.args[1].text)
        return frozenset(names)

    @cached_property
    def letters(self) -> list[str]:
        """The free indexes."""
        found = {letter for member in self.members for letter in index_letters(member)}
        return sorted(letter for letter in found - {"y"} if not self.is_size(letter))

    def is_size(self, name: str) -> bool:
        """Whether a letter counts the rows, features or classes."""
        if name in "nmNMKCdD" and name not in self.survey.row_letters:
            return name in self.survey.sizes or name in "KC"
        return name in "kJ" and self.survey.is_near(self.survey.limits.get(name, ()), self.position)

    @cached_property
    def is_regression(self) -> bool:
        return any(self.is_coefficient(name) for name in self.names) or "X" in self.names - self.responses

    @cached_property
    def spans_rows(self) -> bool:
        """Whether the statement itself adds over observations."""
        stacked = any(node.bold and node.kind == "sym" and node.text in ("X", "Φ", "y", "Y") for node in self.nodes)
        return stacked or any(node.kind in BINDERS and self.runs_over_rows(node) for node in self.nodes)

    @cached_property
    def literal_indexes(self) -> set[str]:
        starts = [node.args[0] for node in self.nodes if node.kind in BINDERS and node.args[0].text == "0"]
        indexes = [index for node in self.nodes if node.kind == "sym" for index in node.args]
        return {index.text for index in starts + indexes if index.kind == "num"}

    @cached_property
    def coefficient(self) -> str:
        """The name of the nearest coefficient vector."""
        seen = self.survey.predictors
        at = bisect_left(seen, self.position + 1, key=lambda item: item[0])
        nearest = seen[max(at - 1, 0)][1].text if seen else "β"
        return next((name for name in sorted(self.names) if name in self.survey.coefficients), nearest)

    def _is_coefficient(self, name: str) -> bool:
        """θ is a coefficient beside θᵀx, but the same notes may use it elsewhere for a distribution's parameter."""
        positions = self.survey.coefficients.get(name)
        if not positions:
            return False
        if self.position not in positions[max(bisect_left(positions, self.position), 0) :][:1] and not {"X", "Φ"} & self.names:
            is_given = any(call.kind == "call" and call.name in ("p", "f") and name in [a.text for a in call.arguments[1:]] for call in self.members[:1] for call in call.nodes[:2])
            is_plain = not any(node.text == name and (node.bold or node.args) or node.text in ("h", "x") and node.text not in self.responses for node in self.nodes)
            if is_plain and (name in self.parameters or (is_given and len(self.members) > 1 and name in self.members[-1].names and not any(self.members[-1].find("prod", "sum")))):
                return False
        return self.survey.is_near(positions, self.position) or positions[0] < self.position

    def _is_feature(self, name: str) -> bool:
        if name in self.responses:
            return False
        return name == "x" or self.survey.is_near(self.survey.features.get(name, ()), self.position)

    def is_row_letter(self, letter: str) -> bool:
        known = self.survey.row_letters
        return letter in known if known else letter in ("i", "n")

    def runs_over_rows(self, binder: Node) -> bool:
        index = binder.text
        bearers = [node for node in binder.args[3].find("sym") if any(index in arg.names for arg in node.args)]
        if any(arg.kind == "row" and index in arg.names for node in bearers for arg in node.args):
            return True
        if not self.is_row_letter(index) or any(self.is_coefficient(node.text) for node in bearers):
            return False
        return not bearers or any(node.text in self.responses or self.is_feature(node.text.lower()) for node in bearers)

    def _find_shapes(self, name: str) -> list[Shape]:
        """The shapes that a symbol may have, likeliest first."""
        if self.is_feature(name):
            shapes = [Shape(2, True), Shape(1, True)]
            is_vector = name in self.survey.vector_features or any(s.whole for s in self.survey.sightings.get(name, ())[:50])
            return shapes if is_vector or "X" in self.survey.sightings else shapes[::-1]
        if name in self.survey.coefficients and self.survey.coefficients[name][0] < self.position and not self.is_coefficient(name):
            return [Shape()]
        seen = self.survey.sightings.get(name, [])
        at = bisect_left(seen, self.position, key=lambda sighting: sighting.position)
        around = seen[max(at - 2 * _NEARBY, 0) : at + 2 * _NEARBY]
        section = self.survey.sections[self.position]
        own = [s for s in around if s.position == self.position and s.whole]
        near = [s for s in around if s.section == section and abs(s.position - self.position) <= _NEARBY]
        before = [s for s in around if s.position < self.position][-3:]
        groups = (own, near, before, around) if own or near or before else ([], around)
        shapes = [self._shape(name, group) for group in groups if group or not (own or near or before)]
        return list(dict.fromkeys([*shapes, Shape(1, False) if self.is_coefficient(name) else Shape()]))

    def _shape(self, name: str, seen: list[_Sighting]) -> Shape:
        # A bold symbol with an index is a vector only where a product shows it: 𝐰ₖᵀ𝐱, but not 𝐲ᵢ.
        axes = max((s.axes if name in self.survey.coefficients or not s.letters else len(s.letters) for s in seen), default=0)
        firsts = {s.letters[0] for s in seen if s.letters}
        per_row = "row" in firsts or (bool(firsts) and all(map(self.is_row_letter, firsts)))
        return Shape(min(axes, 3), per_row and not self.is_coefficient(name))
