"""Which side a mention's own phrase gives it."""

from treecoder.candidates.matching import Match, WordSequence
from treecoder.text.forms import Connector
from treecoder.text.words import SIDES

_SIDE_REACH = 6


def own_sides(match: Match) -> dict[str, int]:
    """The sides that the match's own phrase gives it, each with the position of its word."""
    sentence = match.sentence
    inside = (
        position
        for position in range(match.first, match.last + 1)
        if sentence.words[position].concept in SIDES and _same_item(match, position)
    )
    found = next(inside, None)
    for step in (-1, 1):
        if found is None:
            found = _side_beside(sentence, match.first if step < 0 else match.last, step)
    if found is None:
        return {}
    sides = {SIDES[sentence.words[found].concept]: found}
    following = [word.concept for word in sentence.words[found + 1 : found + 4]]
    if len(following) == 3 and following[0] == following[2] and following[1] in SIDES:  # "right ear and left ear"
        sides[SIDES[following[1]]] = found + 2
    for step in (-1, 1):  # "left and right", "right > left"
        if sentence.connector_beside(found, step) <= Connector.AND and sentence.words[found + step].concept in SIDES:
            sides[SIDES[sentence.words[found + step].concept]] = found + step
    return sides


def _same_item(match: Match, position: int) -> bool:
    """Whether the side at `position` is the match's own. In "pain in the left hip and right knee", each has one."""
    later = [place for place in range(position + 1, match.last + 1) if match.sentence.words[place].concept in SIDES]
    return not later or any(position < place < later[0] for place in match.positions)


def _side_beside(sentence: WordSequence, position: int, step: int) -> int | None:
    """The position of the nearest side in the same phrase, looking forward (`step` 1) or back (-1)."""
    for taken in range(_SIDE_REACH):
        connector = sentence.connector_beside(position, step)
        if connector == Connector.BREAK:
            return None
        position += step
        is_side = sentence.words[position].concept in SIDES
        if connector >= Connector.WITH:
            # A side after a comma counts only if its item names nothing else: "Baker cyst, right knee".
            follows = is_side and step > 0 and not taken and connector != Connector.AND
            return position if follows and not _names_more(sentence, position) else None
        if is_side:
            return position
    return None


def _names_more(sentence: WordSequence, position: int) -> bool:
    """Whether the list item that starts here holds a condition, or is too long to be just a site."""
    end = position
    while sentence.connector_beside(end, 1) <= Connector.OF:
        end += 1
    return end - position > 3 or not sentence.claimed.isdisjoint(range(position, end + 1))
