"""Xu et al.'s figures 1, 2, 3 and 5, drawn for the user's data."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from index_store.evaluate.homes import TABLES, Answers
from index_store.evaluate.homes_curves import Curve, Observations, accuracy_by_distance


def draw(folder: Path, observed: Observations, answers: Mapping[str, Answers]) -> list[Path]:
    """Write the four figures into `folder`, and return their paths."""
    names = ["1-friendship-locality", "2-social-proximity", "3-content-proximity", "5-accuracy-by-distance"]
    figures = [Figure((width, 4.2), layout="constrained") for width in (6, 6, 6, 11)]
    locality, social, content = (figure.subplots() for figure in figures[:3])

    _plot(locality, {"known users": observed.friendship}, "o-")
    locality.set(title="Friendship locality", xlabel="km between homes", ylabel="probability of friendship")
    if len(observed.friendship.x):
        locality.set(xscale="log", yscale="log")

    same_city = {"ylabel": "share of friends in the same city", "xlim": (-0.02, 1), "ylim": (0, 1.02)}
    _plot(social, {"friends": observed.social}, "o-")
    social.set(title="Social proximity", xlabel="share of friends in common (Jaccard)", **same_city)
    _plot(content, {"text": observed.text, "visual words": observed.visual}, "o-")
    content.set(title="Content proximity", xlabel="cosine of their words", **same_city)

    for axes, (title, methods) in zip(figures[3].subplots(1, 2), TABLES.items(), strict=True):
        _plot(axes, {name: accuracy_by_distance(answers[name]) for name in methods if name in answers}, "-")
        axes.set(
            title=title, xlabel="error, km", ylabel="share of users within", xscale="log", ylim=(0, 1.02)
        )

    paths = [folder / f"figure-{name}.png" for name in names]
    for figure, path in zip(figures, paths, strict=True):
        figure.savefig(path, dpi=150)
    return paths


def _plot(axes: Axes, curves: Mapping[str, Curve], style: str) -> None:
    for label, curve in curves.items():
        if len(curve.x):
            axes.plot(curve.x, curve.y, style, label=label, markersize=4)
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend()
    else:
        axes.text(0.5, 0.5, "too few known friends have this", ha="center", transform=axes.transAxes)
