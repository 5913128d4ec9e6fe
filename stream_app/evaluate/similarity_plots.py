"""Accuracy and time for each sweep, as in Kanza et al.'s figures 18 to 27, drawn for the user's data."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from index_store.evaluate.similarity import Experiment, Result, Trial

_AXES = {
    "k": "k",
    "users": "users, before the split",
    "threshold": "fewest posts a user has",
    "portion": "portion of her posts in the part sought",
    "split": "split",
}
_MS = "ms a query"


def draw(folder: Path, found: Experiment, optimised: Experiment | None) -> list[Path]:
    """Write the figures into `folder`, and return their paths."""
    figures = {"similarity": _bars(found.base.results)}
    figures |= {f"similarity-by-{name}": _sweep(name, trials, True) for name, trials in found.sweeps.items()}
    for name, trials in optimised.sweeps.items() if optimised else ():
        figures[f"mnd-optimisations-by-{name}"] = _sweep(name, trials, False)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=150)
    return [folder / f"{name}.png" for name in figures]


def _bars(results: list[Result]) -> Figure:
    figure = Figure((11, 4.2), layout="constrained")
    accuracy, time = figure.subplots(1, 2, sharey=True)
    results = sorted(results, key=lambda result: result.accuracy)
    names, shares = [result.measure for result in results], [result.accuracy for result in results]
    accuracy.barh(names, shares, xerr=abs(np.transpose([result.interval for result in results]) - shares))
    accuracy.set(xlabel="accuracy, with its 95% interval", xlim=(0, 1))
    time.plot([result.ms_per_query for result in results], names, "o")
    time.set(xlabel=_MS, xscale="log")
    time.grid(alpha=0.3)
    return figure


def _sweep(name: str, trials: list[Trial], with_accuracy: bool) -> Figure:
    figure = Figure((12 if with_accuracy else 7.5, 4.2), layout="constrained")
    panels: list[Axes] = list(figure.subplots(1, 1 + with_accuracy, squeeze=False)[0])
    trials = sorted(trials, key=lambda trial: getattr(trial.setting, name))
    values = [getattr(trial.setting, name) for trial in trials]
    for i, row in enumerate(zip(*(trial.results for trial in trials), strict=True)):
        colour, style = colormaps["tab10"](i % 10), "o-" if i < 10 else "s--"
        panels[-1].plot(values, [r.ms_per_query for r in row], style, color=colour, label=row[0].measure)
        if with_accuracy:
            low, high = np.transpose([result.interval for result in row])
            panels[0].plot(values, [result.accuracy for result in row], style, color=colour)
            panels[0].fill_between(values, low, high, color=colour, alpha=0.1)
    if with_accuracy:
        panels[0].set(ylabel="accuracy, with its 95% interval", ylim=(0, 1.02))
    panels[-1].set(ylabel=_MS, yscale="log")
    for axes in panels:
        axes.set(xlabel=_AXES[name], xticks=values)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    return figure
