"""Audit several lists of codes for each note on standard input. It runs under any release of treecoder."""

import json
import sys
from functools import cache, lru_cache

from treecoder.audit import Auditor


@cache
def auditor(profile: str) -> Auditor:
    made = Auditor(profile=profile, **json.loads(sys.argv[1]))
    made.coder.code = lru_cache(1)(made.coder.code)  # a note is coded once for all its lists
    return made


for profile, text, claims in map(json.loads, sys.stdin):
    print(json.dumps([auditor(profile).audit(codes, text).model_dump() for codes in claims]))
