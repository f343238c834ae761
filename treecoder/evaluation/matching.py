"""Match reported codes to labels, which may have alternatives and need not be required."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from treecoder.corpus import Label


def required(labels: Iterable[Label]) -> list[str]:
    """The best code of each required label. Two labels may have the same best code."""
    return [label.codes[0] for label in labels if label.required]


def listed(labels: Iterable[Label]) -> list[str]:
    """Every code of every label, once."""
    return list(dict.fromkeys(code for label in labels for code in label.codes))


def match(labels: Sequence[Label], codes: Iterable[str]) -> list[str]:
    """The reported codes as they are scored against `required(labels)`, in order.

    A code is replaced by the best code of each required label that it is the first to hit. So a code that is only
    acceptable, or a second alternative of one label, disappears. A code that is in no label stays, and is false.
    """
    places: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        for code in label.codes:
            places.setdefault(code, []).append(place)
    unhit = dict(enumerate(labels))
    matched = []
    for code in dict.fromkeys(codes):
        matched += required(unhit.pop(place) for place in places[code] if place in unhit) if code in places else [code]
    return matched


def scored(labels: Sequence[Label], scores: Mapping[str, float]) -> dict[str, float]:
    """A ranking's scores, under the codes that `match` gives. A label takes the score of its best-ranked code."""
    found: dict[str, float] = {}
    for code, score in scores.items():
        for best in match(labels, [code]):
            found.setdefault(best, score)
    return found


def grouped(labels: Iterable[Label], group_of: Callable[[str], str]) -> list[Label]:
    """The labels with groups in place of codes. Those whose best codes share a group become one."""
    merged: dict[tuple[str, bool], list[str]] = {}
    for label in labels:
        merged.setdefault((group_of(label.codes[0]), label.required), []).extend(map(group_of, label.codes))
    return [Label(tuple(groups), is_required) for (_, is_required), groups in merged.items()]
