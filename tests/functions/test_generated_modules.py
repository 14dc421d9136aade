import pytest

from glmsym.build.cache import load_solver
from glmsym.spec.source import catalogue
from glmsym.testing import assert_matches

ROW_FUNCTIONS = ("mean", "variance", "log_likelihood", "gradient", "hessian", "information", "deviance")
LINKED = [("bernoulli", link) for link in ("probit", "cloglog", "cauchit")] + [("gamma", "log"), ("poisson", "sqrt")]
INFINITE = {("levy", "mean"), ("levy", "variance")}

# These are accurate over less than their module's ACCURATE_ETA, which speaks of the log-likelihood and its derivatives.
SHORT_RANGE = {
    ("beta", "information"): (-9, 9),
    ("dirichlet", "information"): (-9, 9),
    ("dirichlet", "variance"): (-9, 9),
    ("gamma_2", "information"): (-100, 100),
    ("inverse_gamma", "information"): (-100, 100),
    ("von_mises", "information"): (-9, 9),
    ("zero_inflated_poisson", "information"): (-100, 100),
    ("zero_inflated_poisson", "variance"): (-100, 100),
}


@pytest.mark.slow
@pytest.mark.parametrize(("family", "link"), [*((name, None) for name in catalogue()), *LINKED])
def test_every_generated_module_passes_its_own_check(family, link):
    module = load_solver(family, link)
    for quantity in ROW_FUNCTIONS:
        if (family, quantity) not in INFINITE:
            eta_range = SHORT_RANGE.get((family, quantity), module.ACCURATE_ETA)
            assert_matches(getattr(module, quantity), family, link, quantity=quantity, eta_range=eta_range)
