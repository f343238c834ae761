"""Cuts the parts of the tree that a judge is shown for one condition."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, zip_longest

from treecoder.ontology import Node

_WIDENED_ANCHORS = 2


@lru_cache(maxsize=4096)
def slice_around(anchors: tuple[Node, ...], size: int, *, billable_only: bool) -> tuple[Node, ...]:
    """The anchors and, up to `size` nodes, what lies nearest to the first ones. In tabular order.

    An ancestor among the options lets the model back up. When no later round could explore one, `billable_only`
    puts its default code in its place.
    """
    shown = dict.fromkeys(anchor.default if billable_only else anchor for anchor in anchors)
    if not billable_only:
        shown[anchors[0].category or anchors[0]] = None
    nearby = zip_longest(*map(_nearest_first, anchors[:_WIDENED_ANCHORS]))
    for node in filter(None, chain.from_iterable(nearby)):
        if len(shown) >= size:
            break
        shown[node.default if billable_only else node] = None
    return tuple(sorted(shown, key=lambda node: node.index))


def _nearest_first(anchor: Node) -> Iterator[Node]:
    """Descendants level by level, then each ancestor up to the block with its children, the closest first."""
    below = deque(anchor.children)
    while below:
        below.extend(below[0].children)
        yield below.popleft()
    for node in reversed(anchor.path[2:]):
        parent = node.path[-2]
        yield parent
        place = parent.children.index(node)
        # The last children are the "other" and "unspecified" ones, which any condition may fall to.
        yield from parent.children[:-3:-1]
        yield from (child for _, child in sorted(enumerate(parent.children), key=lambda pair: abs(pair[0] - place)))
