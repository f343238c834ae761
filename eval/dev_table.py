"""The CodiEsp dev table: builtin, PLM-ICD and the commonest training codes, under protocol boyle."""

import argparse
import sys
from pathlib import Path

from samples import RELEASE

from treecoder import cli


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `treecoder eval`.")
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds codiesp/train and codiesp/dev")
    parser.add_argument("--plm-icd", required=True, help="what `treecoder plm-icd predict` wrote for dev")
    args, others = parser.parse_known_args()
    codiesp = args.data / "codiesp"
    data = ["--gold", str(codiesp / "dev"), "--train", str(codiesp / "train"), "--pred", args.plm_icd]
    settings = ["--model", "builtin", "--profile", "mentions", "--release", RELEASE]
    return cli.main(["eval", *data, *settings, "--protocol", "boyle", *others])


if __name__ == "__main__":
    sys.exit(main())
