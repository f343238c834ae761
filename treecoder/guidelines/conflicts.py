"""Codes that cannot stand together. Most of it is read from the release's notes."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from treecoder.guidelines.worksheet import Worksheet, concepts, words_of
from treecoder.ontology import Node
from treecoder.ontology.references import CodeSet, references
from treecoder.ontology.tree import Instruction, NoteKind
from treecoder.questions import Verdict

_POISONING_FIRST = Instruction("code_first", "the poisoning or toxic effect (T36-T65)", "I.C.19.e.5.b")


class Link(NamedTuple):
    """An instructional note that binds `holder` and names `named`."""

    holder: Node
    named: Node
    note: Instruction


def _is_poisoning(node: Node) -> bool:
    return "drug effect" in node.groups and node.title.startswith(("Poisoning", "Toxic")) and node.code[7:] != "S"


@cache
def _referring(node: Node, kind: NoteKind) -> list[Instruction]:
    if kind == "code_first" and _is_poisoning(node):  # the block's note is for its adverse effects
        return []
    # A note that also names its own holder is about the codes around it.
    return [
        note
        for note in node.instructions(kind)
        if references(note.text).terms and node.code not in references(note.text)
    ]


@cache
def _named_by(node: Node, kind: NoteKind) -> CodeSet:
    return CodeSet(" ".join(term for note in _referring(node, kind) for term in references(note.text).terms))


def links(nodes: Sequence[Node], kind: NoteKind) -> Iterator[Link]:
    """Each pair of these codes that a note of this kind joins."""
    by_code = {node.code: node for node in nodes}
    for poisoning in filter(_is_poisoning, nodes) if kind == "code_first" else ():
        yield from (Link(node, poisoning, _POISONING_FIRST) for node in nodes if "effect of poison" in node.groups)
    for holder in nodes if len(nodes) > 1 else ():
        named = _named_by(holder, kind)
        for code in filter(named.__contains__, by_code) if named.terms else ():
            yield Link(holder, by_code[code], next(n for n in _referring(holder, kind) if code in references(n.text)))


def is_broad(note: Instruction) -> bool:
    """Whether a note heads a whole block or chapter, and so is not about any one condition."""
    return "-" in note.source or note.source.isdigit()


def are_joined(one: Node, other: Node, kind: NoteKind) -> bool:
    """Whether a note of this kind in the category of either code names the other."""
    return any(not is_broad(link.note) for link in links((one, other), kind))


@lru_cache(maxsize=4096)
def are_distinct(one: Node, other: Node) -> bool:
    """I.A.12.b: an Excludes2 note says that neither is part of the other, so that both may be coded."""
    return are_joined(one, other, "excludes2") and not are_joined(one, other, "excludes1")


def resolve_excludes1(sheet: Worksheet) -> None:
    """I.A.12.a: settle the clear cases. The rest are flagged, since unrelated conditions are exempt."""
    for link in list(links([entry.node for entry in sheet], "excludes1")):
        holder, named = sheet.entries.get(link.holder.code), sheet.entries.get(link.named.code)
        if not (holder and named):
            continue
        why = f"Excludes1 at {link.note.source}: {link.note.text}."
        if loser := _yielding(holder, named, link):
            sheet.drop(loser, f"Not coded with {(named if loser is holder else holder).node.code}. {why}", "I.A.12.a")
        else:
            holder.explain("flagged", f"Report with {named.node.code} only if the two are unrelated. {why}", "I.A.12.a")


def _yielding(holder: Verdict, named: Verdict, link: Link) -> Verdict | None:
    """A symptom yields to a diagnosis, and an unspecified condition to the specified one."""
    if is_broad(link.note) or "lasting status" in holder.node.groups | named.node.groups:
        return None
    symptoms = [entry for entry in (holder, named) if "symptom" in entry.node.groups]
    if len(symptoms) == 1:
        return symptoms[0]
    if " NOS" in link.note.text:
        # "Sinusitis NOS" is excluded, but chronic sinusitis, which shares its code, is not.
        detail = concepts(named.node.title) - concepts(link.note.text)
        return None if any(w.concept in detail for m in named.mentions for w in words_of(m)) else named
    is_unspecified = holder.node.title.endswith((", unspecified", "not specified"))
    return holder if is_unspecified and not symptoms and link.note.source == holder.node.code else None


def check_manifestations(sheet: Worksheet) -> None:
    """I.A.13: a code "in diseases classified elsewhere" needs its underlying condition."""
    for entry in sheet:
        if entry.node.is_manifestation and "organism" not in entry.node.groups and not _has_cause(entry, sheet):
            entry.explain("flagged", "Code the underlying condition first.", "I.A.13")


def _has_cause(manifestation: Verdict, sheet: Worksheet) -> bool:
    node = manifestation.node
    if any("such as" in note.text for note in node.instructions("code_first")):
        # The causes listed are only examples.
        return any(
            not entry.node.groups & {"symptom", "lasting status"} for entry in sheet if entry is not manifestation
        )
    nodes = [entry.node for entry in sheet]
    causes = any(link.holder is node for link in links(nodes, "code_first"))
    return causes or any(link.named is node for link in links(nodes, "use_additional"))


def drop_unsupported_companions(sheet: Worksheet) -> None:
    """Codes that only add to another: a body mass index, an organism, the circumstances of an injury."""
    for group, needed, why, guideline in (
        ("bmi", "weight", "A body mass index needs a related diagnosis.", "I.C.21.c.3"),
        ("organism", "infection", "An organism needs an infection that does not already name it.", "I.C.1.b"),
        ("circumstance", "event", "A place or activity needs an injury or its cause.", "I.C.20.b"),
    ):
        if not sheet.in_group(needed):
            for entry in sheet.in_group(group):
                sheet.drop(entry, why, guideline)
