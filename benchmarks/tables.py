"""A million-row formula fit, from dataframe to summary, against statsmodels and glum.

python benchmarks/tables.py [--rows N] [--repeats N] [--only glmsym glum]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import glmsym

FACTORS = {"fuel": 2, "cover": 3, "area": 6, "brand": 11, "region": 22}
NUMBERS = "age + I(age**2) + log(density) + bonus"
# Family, link, response and factors. statsmodels holds several dense copies of the design, so it sits out the last.
CASES = {
    "Poisson": ("poisson", "log", "claims", FACTORS),
    "logistic": ("bernoulli", "logit", "lapsed", FACTORS),
    "Poisson, 300 postcodes": ("poisson", "log", "claims", FACTORS | {"postcode": 300}),
}


def policies(rows, factors, seed=0):
    """Made-up motor policies. Factors are text, as they come from a file, and some levels are rare."""
    rng = np.random.default_rng(seed)
    data = {"age": rng.uniform(18, 90, rows), "density": rng.lognormal(6, 1.5, rows), "bonus": rng.normal(size=rows)}
    eta = -1.5 + (data["age"] - 50) ** 2 / 3000 + 0.05 * np.log(data["density"]) + 0.2 * data["bonus"]
    for name, levels in factors.items():
        shares = 1 / np.arange(1, levels + 1)
        codes = rng.choice(levels, rows, p=shares / shares.sum())
        data[name] = pd.array([f"{name[0]}{level:03}" for level in range(levels)], "str").take(codes)
        eta += 0.2 * np.sin(np.arange(levels) * levels)[codes]
    data["claims"], data["lapsed"] = rng.poisson(np.exp(eta)), rng.binomial(1, 1 / (1 + np.exp(-eta)))
    return pd.DataFrame(data)


def with_glmsym(formula, data, family, link):
    result = glmsym.fit(formula, data, family, link=link)
    result.summary()
    return result.coef["bonus"], result.se["bonus"]


def with_statsmodels(formula, data, family, link):
    import statsmodels.api as sm

    chosen = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    result = sm.GLM.from_formula(formula.replace("log(", "np.log("), data, family=chosen).fit()
    result.summary()
    return result.params["bonus"], result.bse["bonus"]


def with_glum(formula, data, family, link):
    from glum import GeneralizedLinearRegressor

    chosen = family.replace("bernoulli", "binomial")
    model = GeneralizedLinearRegressor(formula=formula, family=chosen, link=link, alpha=0, drop_first=True).fit(data)
    table = model.coef_table(data, data[formula.split()[0]], robust=False, dispersion=1)
    return table.loc["bonus", "coef"], table.loc["bonus", "se"]


FITTERS = {"glmsym": with_glmsym, "glum": with_glum, "statsmodels": with_statsmodels}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the best is shown; a run of over 15 s is not repeated")
    parser.add_argument("--only", nargs="+", choices=FITTERS, default=list(FITTERS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    for case, (family, link, response, factors) in CASES.items():
        data, formula = policies(options.rows, factors), f"{response} ~ {' + '.join(factors)} + {NUMBERS}"
        print(f"{case}: {options.rows:,} rows, {sum(factors.values()) - len(factors) + 5} columns")
        for name in options.only:
            if name == "statsmodels" and factors != FACTORS:
                continue
            FITTERS[name](f"{response} ~ bonus + fuel", data[:2000], family, link)  # imports and caches
            runs = []
            while len(runs) < options.repeats and max(runs, default=(0,))[0] < 15:
                wall, cpu = time.perf_counter(), time.process_time()
                coef, se = FITTERS[name](formula, data, family, link)
                runs.append((time.perf_counter() - wall, time.process_time() - cpu))
            wall, cpu = np.min(runs, axis=0)
            print(f"  {name:12} {wall:6.2f} s, {cpu:6.2f} s of CPU   bonus = {coef:.7f} ({se:.7f})", flush=True)


if __name__ == "__main__":
    main()
