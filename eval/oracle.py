"""What the searches reach and cost with a judge that knows the gold. It measures cost, never accuracy.

python eval/oracle.py --data DIR
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from common import arguments, print_heading, print_row
from huggingface_hub import hf_hub_download
from samples import RELEASE, draw
from tokenizers import Tokenizer

from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.gold import GoldJudge, Transcriber
from treecoder.judges.templates import Templates
from treecoder.ontology import Node, load_ontology
from treecoder.questions import Case, Choose, Judge, Name, Verdict
from treecoder.search import Search, run_search
from treecoder.settings import Settings
from treecoder.text import Document, Mention

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONG_NOTE_WORDS = 1800
NO_LIMIT = 10**6

Labelled = tuple[str, list[Node]]


class NamingOracle(GoldJudge):
    """Names every gold condition but gives only its category, so that `guided` must ask about each one again."""

    def name(self, case: Case, question: Name) -> list[Verdict]:
        if question.codes_only:
            return super().name(case, question)
        mentions = {candidate.node.category: candidate.mention for candidate in reversed(case.candidates)}
        opening = Mention(case.document, 0, min(20, len(case.document.text)))  # a quote that no candidate supplies
        return [
            Verdict(
                1.0, case.ontology.root, "present", (mentions.get(code.category, opening),), code.title, code.code[:3]
            )
            for code in self.gold
        ]

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        if not question.about:
            return super().choose(case, question)
        name = question.about.name or question.about.mention.text
        return GoldJudge(code for code in self.gold if code.title == name).choose(case, question)


def labelled_notes(data: Path, count: int | None) -> list[Labelled]:
    ontology = load_ontology(RELEASE)
    texts, gold = draw(data, "codiesp", count)
    return [(text, [ontology[c] for c in gold.codes[id] if ontology.is_billable(c)]) for id, text in texts.items()]


def lengthened(notes: Sequence[Labelled]) -> list[Labelled]:
    """Notes joined until each has about 1,800 words, with their gold joined too."""
    joined, text, gold = [], "", []
    for more_text, more_gold in notes:
        text, gold = f"{text}{more_text}\n", gold + more_gold
        if len(text.split()) >= LONG_NOTE_WORDS - 150:
            joined.append((text, list(dict.fromkeys(gold))))
            text, gold = "", []
    return joined


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, help="how many CodiEsp dev notes (default: all)")
    args = parser.parse_args()
    ontology, notes = load_ontology(RELEASE), labelled_notes(args.data, args.notes)
    builtin = BuiltinJudge(ontology, Settings(release=RELEASE, profile="mentions"))
    tokenizer = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json"))

    def reached(text: str, judge: Judge, settings: Settings) -> set[Node]:
        search = run_search(Search(Document(text), ontology, settings, judge, builtin), judge)
        return set(search.accepted(search.found))

    unlimited = Settings(release=RELEASE, strategy="paper", max_questions=NO_LIMIT)
    exact = sum(reached(text, GoldJudge(gold), unlimited) == set(gold) for text, gold in notes)
    every = list(ontology.root.leaves())
    reachable = len(reached("x", GoldJudge(every), unlimited))
    print(f"With no limit, paper returns exactly the billable gold of {exact} of {len(notes)} notes,")
    print(f"and reaches {reachable:,} of {len(every):,} billable codes.\n")

    print_heading("notes", "strategy", "calls", "input tokens", "output tokens", "gold reached")
    for sample in (notes, lengthened(notes)[:10]):
        for strategy in ("paper", "guided") if sample else ():
            settings = Settings(release=RELEASE, strategy=strategy, profile="mentions")
            templates = Templates("gpt", settings)
            read, written, hits = [], [], 0
            for text, gold in sample:
                judge = Transcriber(NamingOracle(gold), templates)
                hits += len(reached(text, judge, settings) & set(gold))
                read += [part for prompt, _ in judge.exchanges for part in vars(prompt).values()]
                written += [answer.model_dump_json() for _, answer in judge.exchanges]
            sizes = {text: len(tokenizer.encode(text).ids) for text in {*read, *written}}
            tokens_in, tokens_out = (sum(map(sizes.__getitem__, texts)) / len(sample) for texts in (read, written))
            print_row(
                f"{len(sample)} of {mean(len(text.split()) for text, _ in sample):,.0f} words",
                strategy,
                f"{len(written) / len(sample):.1f}",
                f"{tokens_in:,.0f}",
                f"{tokens_out:,.0f}",
                f"{hits / sum(len(gold) for _, gold in sample):.1%}",
            )


if __name__ == "__main__":
    main()
