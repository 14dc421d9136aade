"""Follow which distribution and which notation the text is talking about."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

from glmsym.checking.notes.document import Pin, Place
from glmsym.checking.notes.finding import Status
from glmsym.checking.notes.meaning.family import (
    RESPONSE,
    Density,
    Family,
    densities_with_arguments,
    densities_with_letters,
    literal_name,
)
from glmsym.checking.notes.meaning.roles import carrier
from glmsym.checking.notes.meaning.scope import Definition, Scope
from glmsym.checking.notes.meaning.tables import Distribution, distribution_called, has_cue, links, named_in, says
from glmsym.checking.notes.meaning.template import Template, notation_template, recognise
from glmsym.checking.notes.syntax.tree import BLANK, Node, make, rewritten, substituted, symbol
from glmsym.checking.notes.verdicts.outline import Entry, Outline, Passage
from glmsym.checking.notes.verdicts.pins import pinned_family
from glmsym.core.errors import GlmsymError
from glmsym.spec.notations import load_notation, notations

_AHEAD = 40  # statements read ahead for a distribution's letters and roles
_STRETCH = 150
_ALTERNATIVES = 3


class Context:
    def __init__(self, outline: Outline, family: str | None, notation: str | None) -> None:
        self.outline = outline
        self.scope = Scope()
        self.position = 0
        self.statuses: deque[Status] = deque(maxlen=10)
        self.prose: list[tuple[int, str]] = []
        self._generic: Family | None = None
        self._level = 0
        self._enclosing: list[Family] = []
        self._pin: tuple[str, Place | str, int] | None = (family, "--family", 0) if family else None
        self._option = self._pin
        self._is_alone = outline.is_alone
        self._mentions: dict[int, list[tuple[Distribution, bool]]] = {}
        if notation:
            self.use_template(notation_template(load_notation(notation)))
        elif template := self._implied_template():
            self.use_template(template)
        if self._pin:
            self._apply_pin()

    def advance(self, entry: Entry) -> None:
        self.position = entry.position
        if entry.section != self.scope.section:
            self.scope.section = entry.section
            self.scope.assumptions.clear()
            self.scope.mistakes.clear()
            self.scope.preferred.clear()
        for passage in entry.leading:
            if isinstance(passage, Pin):
                self._read_pin(passage)
                continue
            self.prose.append((entry.position, passage.text))
            if passage.level is not None:
                self._close_sections(passage.level)
            if named := [words for words in links() if says(words, passage.text)]:
                self.scope.links = named
            if not self._pin:
                self._read_names(passage)
            elif passage.starts_row or passage.level is not None:
                self._apply_pin()
        self._follow_letters(entry)

    def _follow_letters(self, entry: Entry) -> None:
        """A distribution that was only mentioned takes over when formulas start to use its parameter."""
        first, *others = self.scope.families
        names = frozenset[str]().union(*(member.names for member in entry.members))
        if first is None or self._pin or any(names & set(each.parameters) for each in first.densities if each.tree):
            return
        for family in others:
            if family and family.section == entry.section and family.position > first.position and any(each.modelled in names for each in family.densities if each.tree):
                self.activate(family)
                return

    def words_since(self, position: int) -> str:
        recent = []
        for at, text in reversed(self.prose[-60:]):
            if at <= position:
                break
            recent.append(text)
        return "\n".join(recent)

    def use_template(self, template: Template) -> None:
        """Adopt a notation, and with it "any exponential family" as something that formulas may be about."""
        scope, natural = self.scope, template.name("natural")
        scope.template, scope.template_position = template, self.position
        self._restore_letter_case(template)
        density = Density("any exponential family", None, replace(carrier().support, is_narrow=True), (natural,), natural)
        self._generic = Family([density], template.origin, scope.section)
        family = scope.family
        is_example = family is not None and not family.is_generic and family.is_firm and self._is_open(family)
        self._arrange(family if is_example else self._generic, [family])

    def _restore_letter_case(self, template: Template) -> None:
        """Notes that have been through a translator write t(y) here and T(y) there."""
        heads = [part.head for part in template.parts.values() if part.head.arguments and part.head.name in "aAbBtT"]
        names = {head.name.swapcase(): head.name for head in heads if head.name.swapcase() in self.outline.called}
        names = {variant: name for variant, name in names.items() if (variant, True) not in template.roles}

        def restored(node: Node) -> Node | None:
            if node.kind != "call" or node.name not in names or len(node.args) != 2:
                return None
            return node.with_args(replace(node.args[0], text=names[node.name]), node.args[1])

        for entry in self.outline.entries[self.position + 1 : self.position + _STRETCH] if names else ():
            if not _states_a_density(entry) or not recognise(entry.members[1], {"y", "x", "Y"}, None) or entry.section == self.scope.section:
                entry.members[:] = [rewritten(member, restored) for member in entry.members]

    def activate(self, family: Family) -> None:
        previous = self.scope.family
        family.claimed, family.position = lambda: self.claimed_roles(self.position), self.position
        if previous and previous.section != self.scope.section:
            # What this section has defined so far was in preparation for the new distribution.
            for history in self.scope.definitions.values():
                if history and history[0].section == self.scope.section and history[0].family is not None:
                    history[0] = replace(history[0], family=family.identity)
        if previous and previous.identity == family.identity and family.level is None:
            family.level = previous.level if self._is_open(previous) else None
        elif family.identity is not (previous and previous.identity):
            self.scope.settled.clear()
            self.scope.preferred.clear()
        # A name that was only mentioned does not rule out what came before it.
        self._arrange(family, [] if family.is_firm else [previous])

    def name_family(self, distribution: Distribution, origin: Place | str, words: str, *, firm: bool) -> Family:
        densities = densities_with_letters(distribution, self._letters_ahead(distribution), words)
        family = Family(densities, origin, self.scope.section, distribution, is_firm=firm, position=self.position)
        family.claimed = lambda: self.claimed_roles(self.position)
        return family

    def read_distributed_as(self, entry: Entry) -> None:
        """y ~ Name(arguments)."""
        subject, law = re.sub(r"\\(mathbf|bm|boldsymbol)|[{\s]", "", entry.members[0].typed), entry.members[1].core
        name = law.text if law.kind == "fn" else law.name
        distribution = distribution_called(name) or next((each for each, _ in named_in(name)), None)
        responses = self.outline.setting(entry, entry.members).responses | set("" if self.outline.survey.predictors else "xX")
        if distribution and subject.lstrip("(")[:1] in responses and not self._pin:
            arguments = tuple(arg.core for arg in law.args) if law.kind == "fn" else law.arguments
            self._take_arguments(distribution, arguments if any(each.names for each in arguments) else (), entry)

    def _take_arguments(self, distribution: Distribution, arguments: tuple[Node, ...], entry: Entry) -> None:
        family = self.name_family(distribution, entry.place, entry.words, firm=True)
        is_plain = [a.kind in ("sym", "num") or (a.kind == "pow" and a.args[0].kind == "sym") for a in arguments]
        names = [a if plain else symbol(f"§{n}") for n, (a, plain) in enumerate(zip(arguments, is_plain, strict=True))]
        current = self.scope.family
        if densities := densities_with_arguments(distribution, names, entry.words):
            if current and current.is_stated and current.distribution is distribution:
                if set(densities[0].parameters) <= set(current.densities[0].parameters):
                    return
            family.densities = densities + [each for each in family.densities if each.support.kind in ("classes", "fractions")][:1]
        self.activate(family)
        for name, argument in zip(names, arguments, strict=True):
            if name is not argument:
                self.scope.define(Definition(name.text, argument, origin=entry.place, family=self.scope.model))

    def promote(self, family: Family | None) -> None:
        """A formula held only for one of the alternatives, so that is what the text is about."""
        if family is not None and family is not self.scope.family and not (self.scope.family and self.scope.family.is_firm and self._is_open(self.scope.family)):
            self._arrange(family, self.scope.families)

    def forget_family(self) -> None:
        self._arrange(self._generic, [])

    def is_reading_well(self) -> bool:
        """Whether few of the latest steps were left undecided, which would suggest that something has been misread."""
        return self.statuses.count(Status.UNCHECKED) <= max(1, self.statuses.count(Status.VERIFIED) // 3)

    def is_credible(self) -> bool:
        """Whether the text has said clearly enough which distribution it is about."""
        family = self.scope.family
        rivals = [each for each in self.scope.families[1:] if each and not each.is_generic and each.section == self.scope.section]
        return family is not None and (family.is_firm or all(each.position < family.position for each in rivals))

    def role_claim(self, entry: Entry) -> tuple[str, Node] | None:
        """The role that a statement gives a formula for, and that formula."""
        template, members = self.scope.template, entry.members
        if template is None or len(members) < 2 or entry.statement.relations[0].text not in ("=", ":="):
            return None
        head = members[0].core
        head = head.args[0].core if head.kind == "transpose" else head
        role = entry.column if head is BLANK else template.role_of(head.name, head.kind == "call")
        if role not in template.parts or (head.kind == "call" and (head.text or any(a.kind == "num" for a in head.arguments))):
            return None
        setting = self.outline.setting(entry, members)
        if role in ("statistic", "base") and head.arguments and head.arguments[0].name not in setting.responses:
            return None
        for body in members[1:]:
            is_usable = body.kind not in ("bad", "blank") and template.name(role) not in body.names
            if body.head and template.role_of(body.name, body.core.kind == "call") == "dispersion" and len(members) > 2:
                role = "dispersion"
            elif is_usable and not any(map(setting.is_coefficient, body.names - {template.name("natural")})):
                return role, self.in_response(body, entry)
        return None

    def in_response(self, tree: Node, entry: Entry) -> Node:
        """A tree with the response under the checker's own name."""
        return substituted(tree, dict.fromkeys(self.outline.setting(entry, entry.members).responses, symbol(RESPONSE)))

    def claimed_roles(self, start: int) -> Mapping[str, Node]:
        claimed: dict[str, Node] = {}
        components: dict[str, dict[str, Node]] = {}
        family = self.scope.family
        for entry in self._block(start, family.distribution if family else None):
            if claimed and (entry.section != self.outline.entries[start].section or _states_a_density(entry)):
                break
            if found := self.role_claim(entry):
                role, body = found
                index = entry.members[0].head.args[0] if entry.members[0].head and entry.members[0].head.args else None
                if index is None or index.kind == "row" or (role != "statistic" and self.outline.setting(entry, entry.members).is_row_letter(index.text) and not (family and family.densities[0].support.is_multivariate)):
                    claimed.setdefault(role, body)
                elif index.kind == "num":
                    components.setdefault(role, {}).setdefault(index.text, body)
        vectors = {role: make("vec", *(parts[n] for n in sorted(parts))) for role, parts in components.items() if len(parts) > 1}
        return vectors | claimed

    def _implied_template(self) -> Template | None:
        """The notation whose log-partition function or normaliser the document writes down."""
        heads = {entry.members[0].core.key for entry in self.outline.entries if len(entry.members) > 1}
        templates = [notation_template(notation) for notation in notations().values()]

        def is_used(template: Template) -> bool:
            part = template.parts["partition"]
            return part.head.key in heads and (not part.logged or template.parts["statistic"].head.key in heads)

        if found := next(filter(is_used, templates), None):
            return found
        # Without a general form, a formula given alone or words about natural parameters still give η its role.
        names = {name for entry in self.outline.entries for member in entry.members for name in member.names}
        if not (self._is_alone or any(has_cue("natural", entry.words) and "η" in entry.members[0].names for entry in self.outline.entries)):
            return None
        return max(templates, key=lambda each: (each.name("natural") in names, sum(name in names for name, _ in each.roles), each.name("partition") == "a"))

    def _read_pin(self, pin: Pin) -> None:
        try:
            if pin.notation:
                self.use_template(notation_template(load_notation(pin.notation)))
            if pin.family:
                self._pin = pin.family, pin.place, self._level
                self._apply_pin()
        except GlmsymError as error:
            raise GlmsymError(f"{pin.place.file}, {pin.place}: {error}") from None

    def _apply_pin(self) -> None:
        assert self._pin is not None
        name, origin, _ = self._pin
        if not (self.scope.family and self.scope.family.origin == origin):
            self.activate(pinned_family(name, origin, self))

    def _is_open(self, family: Family) -> bool:
        return family.section == self.scope.section or family in self._enclosing or bool(self._pin)

    def _close_sections(self, level: int) -> None:
        self._level = level
        if self._pin and level <= self._pin[2]:
            self._pin = self._option
        self._enclosing = [each for each in self._enclosing if (each.level or 0) < level]
        family = self.scope.family
        if family is None or family.is_generic or self._pin:
            return
        if family.level is not None and family.level < level:
            self._enclosing.append(family)
        elif self._enclosing and self._enclosing[-1].identity != family.identity:
            self._arrange(self._enclosing[-1], [family])
        elif self._generic and self._generic.section < family.section and family.level is not None:
            self._arrange(self._generic, [family])

    def _named(self, passage: Passage) -> list[tuple[Distribution, bool]]:
        if id(passage) not in self._mentions:
            is_aside = passage.level is None and has_cue("prior", passage.text)
            is_title = passage.level is not None or passage.starts_row
            found = [each for each in named_in(passage.text) if not is_aside and (is_title or not each[0].only_in_titles)]
            # "Multinomial logistic regression" is one model, and an outright name outranks a method's.
            self._mentions[id(passage)] = [each for each in found if each[1]] or found
        return self._mentions[id(passage)]

    def _read_names(self, passage: Passage) -> None:
        scope = self.scope
        named = list(dict.fromkeys(distribution for distribution, _ in self._named(passage)))
        is_title = passage.level is not None or passage.starts_row
        if passage.starts_row and not named:
            self.forget_family()
        current = scope.family
        if not named or (current and current.distribution in named and not passage.starts_row and (len(named) > 1 or not is_title or current.is_stated and current.level is not None and self._is_open(current))):
            return
        families = [self.name_family(each, passage.place, passage.text, firm=is_title and len(named) == 1) for each in named[:_ALTERNATIVES]]
        if current and current.is_stated and current.distribution is named[0] and not passage.starts_row:
            families[0].densities = current.densities + families[0].densities[:2]
        is_protected = current is not None and self._is_open(current) and (current.is_firm or (current.is_generic and len(named) > 1))
        introduces = len(named) == 1 and self._named(passage)[0][1] and (
            passage.text.rstrip(" $\n").endswith((":", "：")) or bool(named_in(passage.text.lstrip(" \n0123456789.)(")[:24]))
        )
        introduces |= len(named) == 1 and bool(re.match(r"\s*\(?\d+[.)]", passage.text))
        if is_title or introduces or not is_protected:
            families[0].level = passage.level
            self.activate(families[0])
        self._arrange(scope.family, [*families, *scope.families])

    def _arrange(self, first: Family | None, others: list[Family | None]) -> None:
        concrete = [each for each in dict.fromkeys(others) if each and each is not first and not each.is_generic]
        self.scope.families = list(dict.fromkeys([first, *concrete[:_ALTERNATIVES], self._generic, None]))
        self.scope.preferred.pop(("family",), None)

    def _block(self, start: int, distribution: Distribution | None) -> Iterator[Entry]:
        """The statements from `start` until the text turns to another distribution."""
        for entry in self.outline.entries[start : start + _AHEAD]:
            for passage in entry.leading if entry.position > start else ():
                if isinstance(passage, Passage):
                    named = {each for each, _ in self._named(passage)}
                    if passage.starts_row or (named and distribution not in named):
                        return
            yield entry

    def _letters_ahead(self, distribution: Distribution) -> set[str]:
        letters, others, template = set(), set(), self.scope.template
        for entry in self._block(self.position, distribution):
            setting = self.outline.setting(entry, entry.members)
            heads = {id(node.args[0]) for node in setting.nodes if node.kind == "call"}
            for node in setting.nodes:
                is_size = node.text in "pk" and node.text in self.outline.survey.sizes
                if node.kind == "sym" and id(node) not in heads and not is_size:
                    if not setting.is_coefficient(node.text):
                        (others if setting.is_feature(node.text) else letters).update({node.text, literal_name(node)})
        letters -= others | {name for name in letters if any(each.is_pure for each in self.scope.current(name)) and name != "σ"}
        letters -= {"φ"} if any("Φ" in entry.members[-1].names for entry in self._block(self.position, distribution)) else set()
        if template and distribution.forms[0].support in ("{0, 1}", "{0, ..., n}", "classes", "{1, 2, ...}"):
            letters.discard(template.name("dispersion"))
        return letters - {template.name("natural") if template else ""}


def _states_a_density(entry: Entry) -> bool:
    first = entry.members[0]
    return len(entry.members) > 1 and first.name in ("p", "f", "P") and bool(first.arguments)
