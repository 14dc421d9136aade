import pytest

from glmsym.build.cache import load_solver
from glmsym.project import models
from glmsym.testing import assert_matches

ROW_FUNCTIONS = ("mean", "variance", "log_likelihood", "gradient", "hessian", "information", "deviance")
INFINITE = {("levy", "mean"), ("levy", "variance")}


@pytest.mark.slow
@pytest.mark.parametrize(("family", "link"), models().values())
def test_every_generated_module_passes_its_own_check(family, link):
    module = load_solver(family, link)
    for quantity in ROW_FUNCTIONS:
        if (family, quantity) not in INFINITE:
            assert_matches(getattr(module, quantity), family, link, quantity=quantity, eta_range=module.ACCURATE_ETA)
