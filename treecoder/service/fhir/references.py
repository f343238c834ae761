"""Follows references, among the resources that came in the request and nowhere else."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from treecoder.errors import InputError
from treecoder.service.fhir.resources import DocumentReference, Encounter, Entry, Patient, Reference, Resource

R = TypeVar("R", Patient, Encounter)


def address_of(entry: Entry) -> str | None:
    return f"{entry.resource.resource_type}/{entry.resource.id}" if entry.resource.id else entry.full_url


def _relative(address: str) -> str:
    """`Patient/7`, from any server's URL for any version of it."""
    return "/".join(re.sub(r"/_history/[^/]*$", "", address).split("/")[-2:])


class Resources:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._by_address = {
            address: entry.resource for entry in entries for address in (address_of(entry), entry.full_url) if address
        }

    def find(self, address: str | None, within: DocumentReference) -> Resource | None:
        if not address:
            return None
        if address.startswith("#"):
            return next((each for each in within.contained if each.id == address[1:]), None)
        return self._by_address.get(address) or self._by_address.get(_relative(address))

    def the_one(
        self, kind: type[R], references: Iterable[tuple[Reference, DocumentReference]]
    ) -> tuple[Reference | None, R | None]:
        """The patient or encounter that the documents share: a reference to it, and the resource if it came too."""
        meant: dict[object, tuple[Reference, Resource | None]] = {}
        for reference, document in references:
            found, address = self.find(reference.reference, document), reference.reference
            if address and address.startswith("#"):  # each document has a copy, which nothing outside can point to
                meant[repr(found)] = Reference(identifier=reference.identifier), found
            elif address or reference.identifier:
                meant[id(found) if found else _relative(address) if address else repr(reference)] = reference, found
        if not meant:
            sent = (entry for entry in self._entries if isinstance(entry.resource, kind))
            meant = {id(entry): (Reference(reference=address_of(entry)), entry.resource) for entry in sent}
        if len(meant) > 1:
            raise InputError(f"The documents must be of one {kind.__name__}. Send a request for each.")
        reference, found = next(iter(meant.values()), (Reference(), None))
        return reference if reference != Reference() else None, found if isinstance(found, kind) else None
