"""Rerun the two papers' experiments, and print the tables of docs/reproductions.md.

Finished runs are kept in --out, so a rerun goes on where the last one stopped; delete that folder
after changing the code. Each experiment also leaves its study's report there, as HTML.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import RepeatedKFold, train_test_split

import peers
from common import header, kept, row
from parsimon import ParsimonySearchCV, Real, Recipe, Study, StudyReport, SymbolicRegressor
from parsimon.studies.statistics import compare

TOLERANCE = 0.001
GAMMAS = (0.04, 0.1, 0.32, 0.5, 0.7)
WIDE = ("regression/crime", "paper/tecator")


@dataclass
class Bench:
    data: Path
    out: Path
    runs: int | None
    quick: bool
    jobs: int
    max_length: int
    only: list[str] | None

    def study(
        self, name: str, estimator: Any, recipes: Any, sets: list[str], runs: int, **options: Any
    ) -> StudyReport:
        """The quick tier has two runs, on the last data set only."""
        sets = [path for path in sets if not self.only or Path(path).name in self.only]
        tables = {Path(path).name: self.load(path) for path in sets[-1 if self.quick else 0 :]}
        report = Study(
            estimator.set_params(tracking=False),
            recipes,
            runs=self.runs or (2 if self.quick else runs),
            n_jobs=self.jobs,
            checkpoint=self.out / "runs",
            **options,
        ).run(tables)
        report.save(self.out / f"{name}.html")
        if len(report.finished) < len(report.runs):
            raise SystemExit(f"Some runs failed:\n{report!r}")
        print(f"\n{name}: {report.runs['seed'].nunique()} runs each\n")
        return report

    def gp(self, name: str, **changes: Any) -> Recipe:
        """The paper limits depth alone. At the recipes' 100 nodes, every method fills the limit."""
        trees = {"name": "trees", "max_length": 100 if self.quick else self.max_length}
        return Recipe.load(name).replace(representation=trees, **changes)

    def load(self, path: str) -> tuple[pd.DataFrame, pd.Series]:
        """The slides standardise inputs and target over the whole file."""
        table = pd.read_csv(self.data / f"{path}.csv.gz").astype(float)
        if not path.endswith(("tower", "dow_chemical")):
            table = (table - table.mean()) / table.std(ddof=0).replace(0, 1)
        return table.iloc[:, :-1], table.iloc[:, -1]


def slides(model: str) -> ParsimonySearchCV:
    """J is the RMSE over 5 folds repeated 5 times."""
    wide = Real(1e-7, 1, log=True)
    return ParsimonySearchCV(
        Ridge() if model == "ridge" else KernelRidge(kernel="rbf"),
        space={"alpha": wide, "gamma": wide} if model == "tables 2-4" else None,
        cv=RepeatedKFold(n_splits=5, n_repeats=5, random_state=0),
        scoring="neg_root_mean_squared_error",
        tolerance=TOLERANCE,
    )


def print_searches(report: StudyReport) -> None:
    held_out = report.measures[0] == "test_loss"
    header("Data", "Recipe", "J", "Best J", "Features", "Iterations", *["Test RMSE"] * held_out)
    for names, runs in report.runs.groupby(["dataset", "recipe"], sort=False):
        means = runs.mean(numeric_only=True)
        row(
            *(*names, f"{means.loss:.5f} ± {runs.loss.std():.5f}", f"{runs.loss.min():.5f}"),
            *(f"{means['size']:.1f}", f"{means.generations:.0f}"),
            *[f"{means.test_loss:.4f}"] * held_out,
        )


def print_formulas(report: StudyReport) -> None:
    """Nodes are counted as in the paper: a weighted column is one."""
    header(
        *("Data", "Recipe", "Test MSE, median", "Mean", "Best quarter", "Nodes, mean", "Median"),
        *("Printed size", "Generations", "Million trees"),
    )
    for names, runs in report.runs.groupby(["dataset", "recipe"], sort=False):
        error, nodes = runs.test_loss, runs.genome_size
        quarter = error.nsmallest(-(-len(runs) // 4))
        row(
            *(*names, *(f"{x:.4g}" for x in (error.median(), error.mean(), quarter.mean()))),
            *(f"{nodes.mean():.1f} ± {nodes.std():.1f}", f"{nodes.median():.0f}"),
            *(f"{runs[name].mean():.0f}" for name in ("size", "generations")),
            f"{runs.evaluations.mean() / 1e6:.1f}",
        )
    tests = compare(report.runs, ["test_loss", "genome_size", "size"]).query("significant")
    print()
    header("Data", "Measure", "Significantly lower (effect)")
    for names, some in tests.groupby(["dataset", "measure"], sort=False):
        row(
            *names, "; ".join(f"{t.lower} < {t.higher} ({t.effect:.2f})" for t in some.itertuples())
        )


def bloat(bench: Bench) -> None:
    recipes = [bench.gp(name) for name in ("std-gp", "ehd-gp", "ddl-gp", "itp-gp", "bcs-gp")]
    sets = ["regression/tower", "regression/dow_chemical"]
    print_formulas(bench.study("bloat", SymbolicRegressor(), recipes, sets, 30, resplit=False))


def speed(bench: Bench) -> None:
    """`bcs-gp` as it ships, beside Operon's 10 s. It needs pyoperon and an idle machine."""
    X, y = (part.to_numpy() for part in bench.load("regression/tower"))
    model = SymbolicRegressor(recipe="bcs-gp", n_jobs=1, tracking=False)
    clone(model).set_params(population_size=10, max_generations=2).fit(X, y)  # loads the kernels

    def measure(seed: int) -> dict[str, Any]:
        X_fit, X_test, y_fit, y_test = train_test_split(X, y, random_state=seed)
        began = time.perf_counter()
        model.set_params(random_state=seed).fit(X_fit, y_fit)
        seconds = time.perf_counter() - began
        operon = peers.standardised(peers.operon)(X_fit, y_fit, seed, 10)
        return {
            "seconds": seconds,
            "generations": len(model.history_),
            "trees": model.n_evaluations_,
            "r2": [r2_score(y_test, each.predict(X_test)) for each in (model, operon)],
        }

    header("Seed", "Seconds", "Generations", "Million trees", "Test R2", "Operon's")
    for seed in range(bench.runs or (2 if bench.quick else 5)):
        run = kept(bench.out / f"speed-{seed}.json", partial(measure, seed))
        row(
            *(seed, f"{run['seconds']:.1f}", run["generations"], f"{run['trees'] / 1e6:.1f}"),
            *(f"{r2:.3f}" for r2 in run["r2"]),
        )


def tecator(bench: Bench) -> None:
    search, sets = slides("tables 2-4"), ["paper/tecator"]
    print_searches(bench.study("tecator", search, ["hyb-parsimony"], sets, 5, test_size=0))


def swarms(bench: Bench) -> None:
    recipes = ["pso-parsimony", "new-pso-parsimony", "hyb-parsimony", "ga-parsimony"]
    print_searches(bench.study("swarms", slides("ridge"), recipes, [*WIDE], 5, test_size=0))


def table1(bench: Bench) -> None:
    recipes = ["pso-parsimony", "ga-parsimony"]
    sets = [f"paper/{name}" for name in ("strike", "no2", "concrete", "housing", "bodyfat")]
    print_searches(bench.study("table1", slides("kernel ridge"), recipes, sets, 5, test_size=0))


def gamma(bench: Bench) -> None:
    recipes = {
        str(gamma): {"recipe": "hyb-parsimony", "scheme": {"name": "hybrid_swarm", "gamma": gamma}}
        for gamma in (*GAMMAS, "adaptive")
    }
    sets = [*WIDE, *(f"regression/{name}" for name in ("ailerons", "bank32nh", "puma32H"))]
    report = bench.study("gamma", slides("ridge"), recipes, sets, 5, test_size=0)
    header("Data", *recipes, "Adaptive - best")
    for dataset, runs in report.runs.groupby("dataset", sort=False):
        means = runs.groupby("recipe", sort=False)[["loss", "size"]].mean()
        gap = means.loss["adaptive"] - means.loss.drop("adaptive").min()
        row(dataset, *(f"{j:.4f} ({size:.0f})" for j, size in means.to_numpy()), f"{gap:+.4f}")


def crossed_masks(bench: Bench) -> None:
    added = {
        "hyb-parsimony": [],
        "+ pruning": ["tournament_pruning"],
        "+ dynamic limit": ["dynamic_limit"],
        "+ both": ["dynamic_limit", "tournament_pruning"],
    }
    recipes = {
        label: {"recipe": "hyb-parsimony", "bloat_control": [*controls, "parsimony_rerank"]}
        for label, controls in added.items()
    }
    search = slides("ridge").set_params(cv=RepeatedKFold(n_splits=5, n_repeats=1, random_state=0))
    print_searches(bench.study("crossed_masks", search, recipes, [*WIDE], 10))


def crossed_trees(bench: Bench) -> None:
    recipes = {
        "ehd-gp": bench.gp("ehd-gp"),
        "+ re-rank": bench.gp("ehd-gp", bloat_control="parsimony_rerank"),
    }
    sets, model = ["regression/tower", "regression/dow_chemical"], SymbolicRegressor()
    print_formulas(bench.study("crossed_trees", model, recipes, sets, 10, resplit=False))


GROUPS: dict[str, list[Callable[[Bench], None]]] = {
    "gp": [bloat],
    "speed": [speed],
    "slides": [tecator, swarms, table1, gamma],
    "crossed": [crossed_masks, crossed_trees],
}
EXPERIMENTS = GROUPS | {each.__name__: [each] for group in GROUPS.values() for each in group}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=list(EXPERIMENTS))
    parser.add_argument("--data", type=Path, required=True, help="holds regression/ and paper/")
    parser.add_argument("--out", type=Path, default=Path("reproductions"))
    parser.add_argument("--runs", type=int, help="per recipe; the GP paper has 100")
    parser.add_argument("--quick", action="store_true", help="2 runs on one data set each")
    parser.add_argument("--only", nargs="+", metavar="SET", help="just these data sets")
    parser.add_argument("--max-length", type=int, default=250, help="nodes in a tree")
    parser.add_argument("--jobs", type=int, default=-1)
    given = vars(parser.parse_args())
    chosen = [each for name in given.pop("experiments") for each in EXPERIMENTS[name]]
    for experiment in chosen:
        experiment(Bench(**given))
