"""Compare the strategies with one LLM on a fixed sample of notes, through request files.

    python eval/llm.py --data DIR --work FOLDER --model openai:NAME --notes 20

Each run writes the requests that still lack an answer. Load the answers with `treecoder requests load` and run it
again. Once none is waiting it prints the table. With --live it calls the model itself. With --spoil it also damages a
fifth of `guided`'s first answers, and counts how many the later rounds mend.
"""

import sys
from collections import Counter
from pathlib import Path

from common import arguments, predictions, print_heading, print_row
from samples import CORPORA, RELEASE, draw
from spoiling import Spoiler

from treecoder import Coder, Result
from treecoder.corpus import read_gold, read_predictions
from treecoder.errors import AnswerError
from treecoder.evaluation import Evaluation, Evaluator
from treecoder.guidelines import apply_guidelines
from treecoder.ontology import load_ontology
from treecoder.result import Code
from treecoder.search import Search, run_search
from treecoder.storage import private_folder
from treecoder.text import Document


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder for request files")
    parser.add_argument("--model", required=True)
    parser.add_argument("--corpus", choices=CORPORA, default="codiesp")
    parser.add_argument("--notes", type=int, default=20)
    parser.add_argument("--strategies", nargs="+", default=["paper", "direct", "guided"])
    parser.add_argument("--pred", type=Path, nargs="*", default=[], help="saved predictions to show beside them")
    parser.add_argument("--live", action="store_true", help="call the model, and write no request files")
    parser.add_argument("--spoil", action="store_true")
    args = parser.parse_args()

    texts, gold = draw(args.data, args.corpus, args.notes)
    folder = private_folder(args.work / args.corpus)
    is_procedures = gold.kind == "procedures"
    spoilt: dict[str, dict[str, str]] = {}

    def run(spoil: bool = False, **settings: object) -> dict[str, Result]:
        settings["procedures"] = is_procedures
        coders = {p: Coder(release=RELEASE, profile=p, trace=True, **settings) for p in set(gold.profiles.values())}
        for coder in coders.values() if spoil else ():
            coder.judge = Spoiler(coder.judge, spoilt)
        code = procedures_alone if is_procedures else Coder.code
        return {id: code(coders[gold.profiles[id]], text) for id, text in texts.items()}

    llm = {"model": args.model, "requests": None if args.live else folder}
    results = {strategy: run(strategy=strategy, **llm) for strategy in args.strategies}
    if args.spoil:
        results["guided, spoilt"] = run(spoil=True, **llm)
    if waiting := sorted(folder.glob("requests-*.jsonl")):
        for path in waiting:
            print(f"{path} awaits {len(path.read_bytes().splitlines())} answers")
        return 1

    if "guided" in results:
        guided = results["guided"]
        results["its first answer alone"] = {id: first_answer(guided[id], gold.profiles[id]) for id in texts}
    systems = {name: predictions(coded, gold.spelling) for name, coded in (results | {"builtin": run()}).items()}
    systems |= {
        path.stem: {id: p for id, p in read_predictions(path, gold.spelling).items() if id in texts}
        for path in args.pred
    }
    train = read_gold(args.data / "codiesp/train") if args.corpus == "codiesp" else None
    print_table(Evaluator(gold, "boyle", ontology=load_ontology(RELEASE), train=train).evaluate(systems))
    if args.spoil:
        print_mended([(spoilt[texts[id]], results["guided"][id], results["guided, spoilt"][id]) for id in texts])
    return 0


def procedures_alone(coder: Coder, text: str) -> Result:
    """The search that `--procedures` adds, with the model at full weight, so that the diagnoses cost no answers."""
    builtin = coder.procedures
    judge = coder.judge if coder.model else builtin
    try:
        search = run_search(Search(Document(text), builtin.ontology, coder.settings, judge, builtin), judge)
    except AnswerError as error:
        return Result(complete=False, error=str(error))
    return Result(
        procedures=apply_guidelines(search, search.found).codes,
        procedure_release=builtin.ontology.release,
        procedure_trace=search.trace,
        usage=search.usage,
    )


def first_answer(result: Result, profile: str) -> Result:
    """The codes that the model first gave, with no second round, no `builtin` and no guidelines."""
    unreported = {"mentions": (), "inpatient": ("negated",), "outpatient": ("negated", "uncertain")}[profile]
    if result.procedure_release and profile != "mentions":
        unreported = ("negated", "uncertain", "historical", "family")
    trace = result.procedure_trace or result.trace
    named = trace.steps[0].verdicts if trace and trace.steps else []
    given = (each for each in named if each.accepted and each.code and each.status not in unreported)
    codes = [Code(code=each.code, description="", score=each.probability) for each in given]
    return (
        Result(procedures=codes, procedure_release=result.procedure_release)
        if result.procedure_release
        else Result(codes=codes)
    )


def print_table(evaluation: Evaluation) -> None:
    print(f"{evaluation.notes} notes, {evaluation.gold_codes} billable gold codes, protocol {evaluation.protocol}\n")
    scores = ("micro-F1 (95%)", "macro-F1", "P", "R", "first code", "unseen recall")
    print_heading("system", *scores, "calls", "tokens in", "tokens out", "failed")
    for system in evaluation.systems:
        low, high = system.intervals["micro_f1"]
        unseen, failed = system.bands.get("unseen"), system.counts.get("failed notes")
        print_row(
            system.name,
            f"{system.micro_f1:.3f} ({low:.2f} to {high:.2f})",
            *(system.macro_f1, system.micro_precision, system.micro_recall),
            "" if system.first_code is None else system.first_code,
            f"{unseen.micro_recall:.3f} of {unseen.gold_codes}" if unseen else "",
            f"{system.per_note.get('calls', 0):.2f}",
            *(f"{system.per_note.get(kind, 0):,.0f}" for kind in ("input_tokens", "output_tokens")),
            failed.count if failed else 0,
        )
    for pair in evaluation.comparisons:
        if pair.metric == "micro_f1" and "guided" in (pair.first, pair.second):
            low, high = pair.interval
            print(f"micro-F1, {pair.first} minus {pair.second}: {pair.difference:+.3f} ({low:+.3f} to {high:+.3f})")


def print_mended(notes: list[tuple[dict[str, str], Result, Result]]) -> None:
    """For each kind of damage, how many codes came back. Only those that the undamaged run reports count."""
    counts: Counter[tuple[str, bool]] = Counter()
    for faults, *results in notes:
        whole, mended = ({code.code for code in result.codes} for result in results)
        counts.update((fault, code in mended) for code, fault in faults.items() if code in whole)
    for fault in sorted({fault for fault, _ in counts}):
        print(f"{fault}: {counts[fault, True]} of {counts[fault, True] + counts[fault, False]} recovered")


if __name__ == "__main__":
    sys.exit(main())
