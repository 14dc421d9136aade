import pytest

from glmsym.build.cache import load_solver
from glmsym.spec.source import catalogue
from glmsym.testing import assert_matches

ROW_FUNCTIONS = ("mean", "variance", "log_likelihood", "gradient", "hessian", "information", "deviance")
LINKED = [("bernoulli", link) for link in ("probit", "cloglog", "cauchit")] + [("gamma", "log"), ("poisson", "sqrt")]
INFINITE = {("levy", "mean"), ("levy", "variance")}


@pytest.mark.slow
@pytest.mark.parametrize(("family", "link"), [*((name, None) for name in catalogue()), *LINKED])
def test_every_generated_module_passes_its_own_check(family, link):
    module = load_solver(family, link)
    for quantity in ROW_FUNCTIONS:
        if (family, quantity) not in INFINITE:
            assert_matches(getattr(module, quantity), family, link, quantity=quantity, eta_range=module.ACCURATE_ETA)
