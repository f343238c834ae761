"""An evaluation as aligned text, as Markdown, as LaTeX and as a plot."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from treecoder.errors import SettingsError
from treecoder.evaluation.metrics import Scores
from treecoder.evaluation.summary import Evaluation, SystemScores
from treecoder.terminal import printable

PLOT_FORMATS = (".png", ".svg", ".pdf")
_LATEX_SYMBOLS = {"~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater", "|": "textbar"}


class _Section(NamedTuple):
    title: str
    rows: list[list[str]]
    """The header, then the body."""


def aligned(rows: list[list[str]]) -> list[str]:
    """Rows as indented lines whose columns line up."""
    return ["  " + "  ".join(row).rstrip() for row in _padded(rows)]


def as_text(evaluation: Evaluation) -> str:
    blocks = ([title, *aligned(rows)] for title, rows in _sections(evaluation))
    return "\n\n".join(map("\n".join, [*blocks, _signatures(evaluation)]))


def as_markdown(evaluation: Evaluation) -> str:
    def table(rows: list[list[str]]) -> list[str]:
        header, *body = _padded([[re.sub(r"[\\|<>*`\[\]]", r"\\\g<0>", cell) for cell in row] for row in rows])
        return [f"| {' | '.join(row)} |" for row in (header, ["-" * len(cell) for cell in header], *body)]

    blocks = ([f"**{title}**", "", *table(rows)] for title, rows in _sections(evaluation))
    return "\n\n".join(map("\n".join, [*blocks, [f"    {line}" for line in _signatures(evaluation)]]))


def as_latex(evaluation: Evaluation) -> str:
    """The table that papers on MIMIC print, in percent, with the best of each column in bold."""
    ranks = (5,) if evaluation.protocol == "caml-50" else (8, 15)
    scores = [
        [
            *(s.micro_auc, s.macro_auc, s.micro_f1, s.macro_f1, s.exact_match),
            *(*(s.precision_at[k] for k in ranks), s.r_precision, s.map),
        ]
        for s in evaluation.systems
    ]
    header = ["System", *["Micro", "Macro"] * 2, "EMR", *(f"P@{k}" for k in ranks), "R-prec.", "MAP"]
    names = [_for_latex(system.name) for system in evaluation.systems]
    rows = zip(names, *map(_percentages, zip(*scores, strict=True)), strict=True)
    return "\n".join(
        [
            *(f"% {line}" for line in (*_signatures(evaluation), *aligned(_irregular(evaluation)))),
            r"\begin{table} % needs \usepackage{booktabs}",
            r"\centering",
            rf"\caption{{{_title(evaluation)}. Scores are percentages.}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            r"\toprule",
            r"& \multicolumn{2}{c}{AUC} & \multicolumn{2}{c}{F1} \\",
            r"\cmidrule(lr){2-3} \cmidrule(lr){4-5}",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _percentages(column: Sequence[float | None]) -> list[str]:
    cells = ["--" if value is None else f"{100 * value:.1f}" for value in column]
    given = [cell for cell in cells if cell != "--"]
    best = max(given, key=float) if len(set(given)) > 1 else None
    return [rf"\textbf{{{cell}}}" if cell == best else cell for cell in cells]


def _for_latex(text: str) -> str:
    """The text escaped, and in braces, since a row's opening [ or * would be read as an option of the line break."""
    escaped = re.sub(r"[&%$#_{}]", r"\\\g<0>", printable(text).replace("\\", "/"))
    return "{" + re.sub(r"[~^<>|]", lambda found: rf"\{_LATEX_SYMBOLS[found[0]]}{{}}", escaped) + "}"


def check_plot(path: Path, has_train: bool) -> None:
    if not has_train:
        raise SettingsError("The plot is of F1 by frequency in the training set, so it needs --train.")
    if path.suffix.lower() not in PLOT_FORMATS:
        raise SettingsError(f"The plot's name must end in one of {', '.join(PLOT_FORMATS)}.")


def save_plot(evaluation: Evaluation, path: Path) -> None:
    """Micro-F1 in each band of training frequency, a bar for each system."""
    from matplotlib.figure import Figure

    bands = evaluation.systems[0].bands
    check_plot(path, bool(bands))
    figure = Figure(figsize=(7, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(evaluation.systems)
    for number, system in enumerate(evaluation.systems):
        places = [band - 0.4 + (number + 0.5) * width for band in range(len(bands))]
        heights = [band.micro_f1 for band in system.bands.values()]
        bars = axes.bar(places, heights, width, label=system.name.replace("$", r"\$"))
        axes.bar_label(bars, fmt="%.2f", fontsize=7)
    axes.set_xticks(range(len(bands)), [f"{name}\n{band.gold_codes:,} gold codes" for name, band in bands.items()])
    axes.set(xlabel="Training notes with the code", ylabel=f"Micro-F1 ({evaluation.protocol})", ylim=(0, 1.05))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=3)
    figure.savefig(path)


def _sections(evaluation: Evaluation) -> Iterator[_Section]:
    systems = evaluation.systems

    def section(title: str, cells: Callable[[SystemScores], dict[str, str]]) -> Iterator[_Section]:
        rows = [{"system": system.name, **found} for system in systems if (found := cells(system))]
        if header := list(dict.fromkeys(name for row in rows for name in row)):
            yield _Section(title, [header, *([row.get(name, "-") for name in header] for row in rows)])

    yield from section(_title(evaluation) + (", 95% intervals" if systems[0].intervals else ""), _headline)
    yield from section("Ranking and exact match", _ranking)
    yield from section("Micro / macro F1 by kind", lambda s: {name: _f1s(of) for name, of in s.kinds.items()})
    yield from section("Micro / macro F1 by level", lambda s: {name: _f1s(at) for name, at in s.levels.items()})
    yield from section(
        "Micro / macro F1 by training notes with the code (gold codes)",
        lambda s: {f"{name} ({band.gold_codes:,})": _f1s(band) for name, band in s.bands.items()},
    )
    if evaluation.comparisons:
        rows = [
            [c.first, c.second, _label(c.metric), f"{c.difference:+.3f} {_range(c.interval)}", f"{c.p_value:.3g}"]
            for c in evaluation.comparisons
        ]
        yield _Section("Paired bootstrap tests", [["system", "against", "score", "difference", "p"], *rows])
    yield from section(
        "For each note",
        lambda s: {_label(name): f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for name, n in s.per_note.items()},
    )
    losses = [[s.name, place, f"{count:,}"] for s in systems for place, count in s.losses.items()]
    if losses:
        yield _Section("Where the missed codes were lost", [["system", "where", "codes"], *losses])
    if counts := _irregular(evaluation):
        yield _Section("Irregular codes and notes", [["in", "what", "count", "such as"], *counts])


def _irregular(evaluation: Evaluation) -> list[list[str]]:
    sources = [("gold", evaluation.counts), *((system.name, system.counts) for system in evaluation.systems)]
    return [
        [source, kind, f"{count.count:,}", ", ".join(count.examples[:3])]
        for source, kinds in sources
        for kind, count in kinds.items()
    ]


def _title(evaluation: Evaluation) -> str:
    system = "ICD-9" if evaluation.system == "icd9" else "ICD-10"
    kind = "diagnoses and procedures" if evaluation.kind == "both" else evaluation.kind
    labels = f", {evaluation.labels:,} labels" if evaluation.labels else ""
    sizes = f"{evaluation.notes:,} notes, {evaluation.gold_codes:,} gold codes{labels}"
    return f"Protocol {evaluation.protocol}, {system} {kind}: {sizes}"


def _ranking(system: SystemScores) -> dict[str, str]:
    cells = {"MAP": _score(system, "map"), **{f"P@{k}": f"{value:.3f}" for k, value in system.precision_at.items()}}
    names = {"r_precision": "R-precision", "micro_auc": "micro-AUC", "macro_auc": "macro-AUC"}
    cells |= {name: _score(system, metric) for metric, name in names.items() if getattr(system, metric) is not None}
    return cells | {"exact match": _score(system, "exact_match")}


def _headline(system: SystemScores) -> dict[str, str]:
    metrics = [metric for metric in (*Scores.model_fields, "first_code") if getattr(system, metric) is not None]
    return {_label(metric): _score(system, metric) for metric in metrics}


def _score(system: SystemScores, metric: str) -> str:
    interval = system.intervals.get(metric) if metric.endswith(("f1", "map", "first_code")) else None
    return f"{getattr(system, metric):.3f}" + (f" {_range(interval)}" if interval else "")


def _range(interval: tuple[float, float]) -> str:
    return "({:.3f}, {:.3f})".format(*interval)


def _f1s(scores: Scores) -> str:
    return f"{scores.micro_f1:.3f} / {scores.macro_f1:.3f}"


def _label(name: str) -> str:
    return name.replace("_precision", "-P").replace("_recall", "-R").replace("_f1", "-F1").replace("_", " ")


def _signatures(evaluation: Evaluation) -> list[str]:
    lines = [evaluation.signature, *(f"{s.name}: {s.signature}" for s in evaluation.systems if s.signature)]
    return list(map(printable, lines))


def _padded(rows: list[list[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[printable(cell).ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
