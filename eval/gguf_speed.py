"""Time a GGUF file that weighs options from its logits, beside one that writes each option out with its answer.

    python eval/gguf_speed.py --data DIR --model FILE.gguf

The gold steers each search, so the model's errors do not change the work. The baseline is the paper's method, but
it reads the note only once and writes no reasons. Text that a model would write is fed to it one token at a time,
which takes as long as writing it.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from common import arguments, print_heading, print_row
from llama_cpp import Llama
from oracle import NamingOracle, labelled_notes

from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.calls import Passage, plan_calls
from treecoder.judges.llm import llm_judge
from treecoder.judges.templates import Templates
from treecoder.models.llama import thread_count
from treecoder.models.load import load_model
from treecoder.models.protocol import Prompt
from treecoder.ontology import load_ontology
from treecoder.profiles import MENTIONS
from treecoder.questions import Answers, Assess, Case, Choose, Judge, Name, Question, Verdict
from treecoder.search import Search, run_search
from treecoder.settings import Settings
from treecoder.text import Document

BASELINE_TASK = "For each description, write it out, then yes or no: does the note mention anything under it?\n"

Work = Callable[[Case, Sequence[Question], list[list[Verdict]]], float]
"""Does a round's work on the model, given the right verdicts, and returns the seconds that it took."""


class OnGoldPath(Judge):
    """The oracle steers the search, while the model does the work of each round."""

    fingerprint = "timed"

    def __init__(self, oracle: Judge, work: Work) -> None:
        self._oracle, self._work, self.seconds = oracle, work, 0.0

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        answers = self._oracle.answer(case, questions)
        if not isinstance(questions[0], Assess):  # a model is not asked to assess
            self.seconds += self._work(case, questions, answers.verdicts)
        return answers


class Bench:
    def __init__(self, path: Path, clock: Callable[[], float]) -> None:
        threads = thread_count()
        self._llama = Llama(str(path), n_ctx=8192, n_threads=threads, n_threads_batch=threads, verbose=False)
        self._held = ""
        self._held_tokens = 0
        self._clock = clock
        self.settings = {
            name: Settings(model=str(path), strategy=name, profile="mentions", cache=False)
            for name in ("paper", "guided")
        }
        model = load_model(self.settings["paper"])
        self._judges = {name: llm_judge(model, settings) for name, settings in self.settings.items()}
        self._templates = {name: Templates(model.family, settings) for name, settings in self.settings.items()}

    def written_out(self, case: Case, questions: Sequence[Question], answers: list[list[Verdict]]) -> float:
        start = self._clock()
        self._hold(self._templates["paper"].prompt(case.document.source, "direct"))
        for question, verdicts in zip(questions, answers, strict=True):
            assert isinstance(question, Choose)
            accepted = {verdict.node for verdict in verdicts}
            listed = "".join(f"{option.title}\n" for option in question.options)
            lines = "".join(f"{option.title}: {'yes' if option in accepted else 'no'}\n" for option in question.options)
            self._write(BASELINE_TASK + listed, lines)
        return self._clock() - start

    def weighed(self, strategy: str) -> Work:
        def work(case: Case, questions: Sequence[Question], answers: list[list[Verdict]]) -> float:
            if isinstance(questions[0], Name):
                [(_, call)] = plan_calls(self._templates[strategy], Passage(case), questions)
                self._hold(call.prompt)  # a run reads the note once, and the next round is charged for that
                start = self._clock()
                self._write(call.prompt.task, call.write(answers).model_dump_json())
            else:
                start = self._clock()
                self._judges[strategy].answer(case, questions)
            return self._clock() - start

        return work

    def _hold(self, prompt: Prompt) -> None:
        if self._held != (text := prompt.system + prompt.note):
            self._llama.reset()
            self._llama.eval(self._llama.tokenize(text.encode()))
            self._held, self._held_tokens = text, self._llama.n_tokens

    def _write(self, task: str, answer: str) -> None:
        self._llama.n_tokens = self._held_tokens
        self._llama.eval(self._llama.tokenize(task.encode(), add_bos=False))
        for token in self._llama.tokenize(answer.encode(), add_bos=False):
            self._llama.eval([token])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--notes", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; set OMP_NUM_THREADS=1 too")
    args = parser.parse_args()
    bench = Bench(args.model, time.process_time if args.cpu_time else time.perf_counter)
    ontology, notes = load_ontology(), labelled_notes(args.data, args.notes)
    builtin = BuiltinJudge(ontology, bench.settings["guided"])

    def seconds(strategy: str, work: Work) -> float:
        ready = Case(Document("Ready."), ontology, MENTIONS, Judge.threshold)
        work(ready, [Choose((ontology["I10"],))], [[]])  # a run reads its instructions only once
        total = 0.0
        for text, gold in notes:
            judge = OnGoldPath(NamingOracle(gold), work)
            run_search(Search(Document(text), ontology, bench.settings[strategy], judge, builtin), judge)
            total += judge.seconds
        return total / len(notes)

    baseline = seconds("paper", bench.written_out)
    print_heading("way", "seconds a note", "of the baseline")
    print_row("paper, written out", f"{baseline:.1f}", "1.00")
    for strategy in bench.settings:
        ours = seconds(strategy, bench.weighed(strategy))
        print_row(f"{strategy}, from the logits", f"{ours:.1f}", f"{ours / baseline:.2f}")


if __name__ == "__main__":
    main()
