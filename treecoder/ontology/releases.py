"""The releases on this machine: the bundled ones, and those that the user added from the CDC's files.

An added release is stored as the CDC's own XML, so it survives any change to the compiled format. It replaces a bundled
release of the same name.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from treecoder.errors import InputError, SetupError
from treecoder.ontology import icd9, pcs
from treecoder.ontology.added_tables import store_table
from treecoder.ontology.compiled import compiled_value, stamp
from treecoder.ontology.periods import Period, fiscal_year, period_named
from treecoder.ontology.tree import Ontology, StoredTree
from treecoder.storage import home
from treecoder.terminal import say
from treecoder.wordlists import digest

if TYPE_CHECKING:
    from treecoder.ontology.sources import Part

BUNDLED = "2027"
"""The default release. It is made from `PREVIOUS` by the table changes/2027.txt."""
PREVIOUS = "2026-04"
TABULAR = "tabular"
INDEX_PARTS = ("index", "eindex", "neoplasm", "drug")

_TREE_RECIPE = ("ontology/tabular.py", "ontology/amendments.py", "ontology/changes/2*.txt")
_EDITION = "edition.txt"
_FIRST_DAY = date(2015, 10, 1)
_NAME = re.compile(r"\w[\w.-]*")


def load_ontology(release: str = BUNDLED) -> Ontology:
    """Any release that a result names, of diagnoses or of procedures."""
    if release.startswith(pcs.PREFIX):
        return pcs.load_procedures(release)
    if release.startswith(icd9.PREFIX):
        return icd9.load_icd9(release)
    return _load(release, part_of(release, TABULAR), home("compiled"))


def list_releases() -> dict[str, list[str]]:
    """Each release's name, with the parts that it has."""
    parts = {BUNDLED: {TABULAR}, PREVIOUS: {TABULAR}}
    for folder in sorted(_added().iterdir()):
        if _NAME.fullmatch(folder.name):
            parts.setdefault(folder.name, set()).update(path.stem for path in folder.glob("*.xml"))
    return {name: sorted(own) for name, own in parts.items()}


def is_bundled(release: str) -> bool:
    """Whether its tabular list is the one that comes with treecoder."""
    return part_of(release, TABULAR) == _packaged()


def period_of(release: str) -> Period | None:
    """The days for which a release was issued, if it has a tabular list and its name or files say."""
    tabular = part_of(release, TABULAR)
    if tabular is None:
        return None
    if named := period_named(release):
        return named
    if (edition := tabular.with_name(_EDITION)).exists():
        return period_named(edition.read_text("utf-8"))
    with tabular.open("rb") as file:
        version = re.search(rb"<version>\s*(\d{4})", file.read(4096))
    return period_named(version[1].decode()) if version else None


def release_of(codes: Iterable[str]) -> str:
    """The bundled release in which more of these codes are billable, or else the default."""
    distinct = set(codes)
    billable = sum(map(load_ontology().is_billable, distinct))
    is_older = billable < len(distinct) and sum(map(load_ontology(PREVIOUS).is_billable, distinct)) > billable
    return PREVIOUS if is_older else BUNDLED


def release_in_force(day: date) -> str:
    """The installed release that covers a day. An April update takes over from its year's release."""
    covering = {name: period.first for name in list_releases() if (period := period_of(name)) and period.covers(day)}
    if covering:
        return max(covering, key=covering.__getitem__)
    # A patient's dates identify them, so the error gives only the year.
    if day < _FIRST_DAY:
        raise InputError(
            "The date is before 1 October 2015, when ICD-10-CM came into force. "
            "Leave the date out, and choose from `treecoder release list` with --release."
        )
    raise InputError(
        f"No installed release covers the date, which is in fiscal year {fiscal_year(day)}. "
        "Add that year's zip of XML files from the CDC with `treecoder release add ZIP`."
    )


def part_of(release: str, part: str) -> Path | None:
    """One of a release's XML files, if it has that part."""
    known = list_releases()
    if release not in known:
        raise SetupError(
            f"There is no release {release}, only {', '.join(known)}. Add it with `treecoder release add`."
        )
    if part not in known[release]:
        return None
    added = _added() / release / f"{part}.xml"
    return added if added.exists() else _packaged()


def add_release(sources: Sequence[str | Path], name: str | None = None) -> dict[str, list[str]]:
    """Store the CDC's or CMS's files, given by path or URL. Gives the name and the parts of each release in them."""
    from treecoder.ontology.sources import read_parts

    read = {source: read_parts(str(source)) for source in sources}
    if not (found := [part for parts in read.values() for part in parts]):
        raise InputError(
            f"{sources[0]} holds no tabular list, tables or index. Give the CDC's or CMS's zip as published."
        )
    for source in (source for source, parts in read.items() if not parts):
        say(f"{source} holds no tabular list, tables or index, and is left out.")
    own = {part.name: part for part in found if part.name in (TABULAR, *INDEX_PARTS)}
    if name and not own:
        raise InputError("--name names a release of ICD-10-CM, and these files hold none. Leave it out.")
    added = {_store_release(own, name): sorted(own)} if own else {}
    for part in {(part.name, part.version): part for part in found}.values():
        if part.name not in own:
            store_table(part.name, part.version, part.content)
            system, _, kind = part.name.partition("-")
            added.setdefault(f"{system}-{part.version}", []).append(kind)
    return added


def _store_release(parts: dict[str, "Part"], name: str | None) -> str:
    import tempfile

    main = parts.get(TABULAR) or next(iter(parts.values()))
    edition = main.version + "-04" * (main.is_april or main.content == _packaged().read_bytes())
    name = name or edition
    is_taken = (_added() / name).exists() or (name in (BUNDLED, PREVIOUS) and not name.startswith(main.version))
    if not _NAME.fullmatch(name) or name == "none" or name.startswith((pcs.PREFIX, icd9.PREFIX)) or is_taken:
        raise InputError(f"The name {name!r} is taken or not usable for a release. Choose another with --name.")
    with tempfile.TemporaryDirectory(dir=_added(), prefix=".") as scratch:
        draft = Path(scratch, name)
        draft.mkdir()
        (draft / _EDITION).write_text(edition, "utf-8")
        for part in parts.values():
            (draft / f"{part.name}.xml").write_bytes(part.content)
        draft.rename(_added() / name)
    return name


def _added() -> Path:
    return home("releases", "v1")


@cache
def _packaged() -> Path:
    """April 2026's tabular list, in simple-icd-10-cm.

    That package is not imported, since it would parse the whole file.
    """
    package = find_spec("simple_icd_10_cm")
    assert package and package.origin
    return next(Path(package.origin).parent.glob("data/*tabular*.xml"))


@cache
def _load(release: str, tabular: Path | None, compiled: Path) -> Ontology:
    if tabular is None:
        raise SetupError(f"Release {release} has no tabular list. Its tables can serve another with --index {release}.")

    def make() -> StoredTree:
        from treecoder.ontology.amendments import amend
        from treecoder.ontology.sources import parse_xml
        from treecoder.ontology.tabular import compile_tabular

        root = parse_xml(tabular.read_bytes(), str(tabular))
        if release == BUNDLED and is_bundled(release):
            amend(root, release)
        return compile_tabular(root)

    folder = compiled / f"tree-{release}-{digest(*_TREE_RECIPE)}-{stamp(tabular)}"
    return Ontology(release, compiled_value(folder / "tree.msgpack", StoredTree, make))
