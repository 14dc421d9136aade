"""A family and link, in a form that can be pickled and sent to other processes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmsym.build.cache import load_solver
from glmsym.core.errors import GlmsymError
from glmsym.runtime.family import Array, Domain, Family
from glmsym.spec.source import Spec, load_spec


@dataclass(frozen=True)
class Model:
    spec: Spec
    link: str | None = None

    @cached_property
    def generated(self) -> Family:
        family: Family = load_solver(self.spec, self.link).FAMILY
        return family

    @cached_property
    def family(self) -> Family:
        """The generated code, with functions that another process can unpickle."""
        functions = {name: _Function(self, name) for name, value in vars(self.generated).items() if callable(value)}
        return replace(self.generated, **functions)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.spec, self.link)

    @cached_property
    def support(self) -> Domain:
        """The kind of the response. Its ends may depend on known parameters, which stand at 1 here."""
        return self.family.support(**dict.fromkeys(self.family.known, 1.0))

    @property
    def is_binary(self) -> bool:
        support = self.support
        if support.kind == "points":
            return len(support.atoms) == 2
        return support.kind == "integers" and bool(support.upper - support.lower == 1)

    def codes(self, count: int) -> Array:
        """The values of y that stand for `count` labels, in order."""
        if self.support.kind == "points":
            return np.sort(np.array(self.support.atoms, float))
        return np.arange(count) + float(self.support.lower if self.support.kind == "integers" else 0)

    @property
    def has_vector_response(self) -> bool:
        return self.support.kind in ("counts", "simplex", "vectors")

    @property
    def has_one_predictor(self) -> bool:
        return len(self.family.predictors) == 1 and not self.family.per_class

    def parameter_of(self, predictor: str) -> str:
        """The parameter that a predictor belongs to: mu for mu2."""
        if len(self.family.predictors) == 1:
            return next(iter(self.spec.parameters))
        matching = [name for name in self.spec.parameters if re.fullmatch(rf"{re.escape(name)}[\d_]*", predictor)]
        return max(matching, key=len, default=predictor)

    @property
    def parameters(self) -> list[str]:
        """What can have a formula of its own."""
        return list(dict.fromkeys(map(self.parameter_of, self.family.predictors)))

    def estimating(self, name: str) -> "Model":
        """The family in which the known parameter `name` has a predictor too."""
        return Model(load_spec(self.spec.estimated[name]), self.link or self.spec.link or None)

    def for_columns(self, count: int) -> "Model":
        """The family for a response of `count` columns, where its spec has a size to choose."""
        sizes = [name for name, size in self.spec.sizes.items() if isinstance(size, int)]
        if self.support.size in (None, count):
            return self
        if len(sizes) != 1 or self.spec.sizes[sizes[0]] != self.support.size:
            raise GlmsymError(f"{self.spec.name} needs a response of {self.support.size} columns, not {count}")
        return replace(self, spec=load_spec(self.spec, {sizes[0]: count}))


@dataclass(frozen=True)
class _Function:
    """A generated module exists only in the process that loaded it, so its functions travel by name."""

    model: Model
    name: str

    def __call__(self, *arguments: Any, **known: Any) -> Any:
        return getattr(self.model.generated, self.name)(*arguments, **known)
