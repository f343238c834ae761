"""Training: held-out notes choose the epoch and the threshold, and a stopped run resumes where it was."""

import hashlib
import math
import random
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from treecoder.corpus import Note
from treecoder.corpus.spelling import CodeSystem
from treecoder.errors import InputError, ModelError
from treecoder.plmicd import checkpoint
from treecoder.plmicd.encoder import Reader, load_encoder
from treecoder.plmicd.head_start import start_from_titles
from treecoder.plmicd.model import CARD_FILE, WEIGHTS_FILE, Card, PlmIcd
from treecoder.plmicd.recipe import Recipe
from treecoder.plmicd.trees import Trees
from treecoder.storage import private_folder
from treecoder.terminal import progress, say
from treecoder.threshold import best_threshold

_FEWEST_NOTES = 10
_MOST_HELD_OUT = 2000
_SAMPLE_NOTES = 32
_WARM_UP_BASE = 3
"""Without `--epochs`, `warm_up` is a share of this many epochs."""
_SECONDS_BETWEEN_CHECKPOINTS = 600
_LEAST_GAIN = 0.02
"""A model has collapsed unless its micro-F1 is this far above that of giving every note the same codes."""


class Example(NamedTuple):
    tokens: Tensor
    codes: Collection[str]


def train(
    notes: Iterable[Note],
    gold: Mapping[str, Collection[str]],
    folder: Path,
    recipe: Recipe,
    system: CodeSystem = "icd10",
) -> None:
    """Train into `folder`, or finish the run that stopped there. A collapsed run raises `ModelError`."""
    if folder.exists() and any(folder.iterdir()) and not (folder / checkpoint.FILE).exists():
        holds = "a finished model" if (folder / CARD_FILE).exists() else "other files"
        raise InputError(f"{folder} holds {holds}. Name a new folder.")
    torch.manual_seed(recipe.seed)
    reader = Reader(recipe.encoder, recipe.preprocessing)
    _Run(reader, _read_examples(reader, notes, gold, recipe), folder, recipe, system).train()


def rate_factor(step: int, steps: int, warm_up: float) -> float:
    """A linear rise to 1, then a linear fall towards 0."""
    rising = int(steps * warm_up)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)


def plateau_factor(step: int, rising: int, scores: Sequence[float]) -> float:
    """A linear rise to 1, halved after each epoch that was no better than those before it."""
    stalls = sum(score <= best for score, best in zip(scores[1:], accumulate(scores, max), strict=False))
    return min((step + 1) / max(rising, 1), 1) * 0.5**stalls


def _read_examples(
    reader: Reader, notes: Iterable[Note], gold: Mapping[str, Collection[str]], recipe: Recipe
) -> list[Example]:
    """The usable notes, shuffled in a way that does not depend on the order of the file."""
    examples: dict[str, Example] = {}
    left_out: Counter[str] = Counter()
    for note in progress(notes, "Reading", len(gold)):
        if note.id in examples:
            raise InputError(f"The id {note.id} belongs to more than one note. Give each note its own.")
        try:
            if note.error or note.id not in gold:
                raise InputError(note.error or "The note has no gold codes.")
            examples[note.id] = Example(reader.tokens(note.text), gold[note.id])
        except InputError as error:
            left_out[str(error)] += 1
    for reason, count in left_out.items():
        say(f"{count:,} notes left out: {reason}")
    if len(examples) < _FEWEST_NOTES:
        raise InputError(f"Only {len(examples)} notes have both text and gold codes. Training needs {_FEWEST_NOTES}.")
    cut = sum(len(example.tokens) > recipe.max_tokens for example in examples.values())
    say(f"{len(examples):,} of the gold's {len(gold):,} notes are usable; {cut:,} exceed --max-tokens.")
    return [examples[id] for id in random.Random(recipe.seed).sample(sorted(examples), len(examples))]


class _Run:
    def __init__(
        self, reader: Reader, examples: list[Example], folder: Path, recipe: Recipe, system: CodeSystem
    ) -> None:
        self.folder, self.recipe = folder, recipe
        held = min(max(int(len(examples) * recipe.held_out), 1), _MOST_HELD_OUT)
        self.held_out, self.examples = examples[:held], examples[held:]
        counts = Counter(code for example in self.examples for code in set(example.codes))
        labels = sorted(code for code, count in counts.items() if count >= recipe.min_count)
        if not labels:
            raise InputError(f"No code occurs in {recipe.min_count:,} training notes. Lower --min-count.")
        card = Card(encoder=Path(recipe.encoder).name, preprocessing=recipe.preprocessing, labels=labels, system=system)
        model = self.model = PlmIcd(load_encoder(recipe.encoder), reader, card)
        self.columns = {label: column for column, label in enumerate(labels)}
        self.priors = torch.tensor([counts[label] for label in labels]) / len(self.examples)
        self.epoch_steps = math.ceil(len(self.examples) / recipe.batch_size)

        head = model.network.attention
        shared: list[Tensor] = [*model.network.encoder.parameters(), head.first_linear.weight]
        own: list[Tensor] = [*head.second_linear.parameters(), *head.third_linear.parameters()]
        self.optimizer = torch.optim.AdamW([{"params": shared}, {"params": own}], weight_decay=0, fused=True)
        self.state = checkpoint.State(run=_fingerprint(examples, recipe))
        self.saved_at = time.monotonic()

    def train(self) -> None:
        self._start()
        _, baseline = self._tune(self.priors.expand(len(self.held_out), -1))
        say(
            f"Training on {len(self.examples):,} notes and {len(self.columns):,} codes, on "
            f"{self.model.network.encoder.device}. The commonest codes score micro-F1 {baseline:.3f} on the "
            f"{len(self.held_out):,} held-out notes."
        )
        try:
            while not self._done():
                epoch = len(self.state.scores)
                self._score_epoch(epoch, self._train_epoch(epoch))
        except FloatingPointError:
            say(f"The loss stopped being a number in epoch {len(self.state.scores) + 1}, so training ends.")
        best, blind = max(self.state.scores, default=0), max(baseline, self.state.blind_f1)
        if best < blind + _LEAST_GAIN:
            for name in (WEIGHTS_FILE, checkpoint.FILE):
                (self.folder / name).unlink(missing_ok=True)
            raise ModelError(
                f"The run collapsed: held-out micro-F1 is {best:.3f}, and the same codes for every note give "
                f"{blind:.3f}. No model was kept. Try other learning rates, more epochs or more notes."
            )
        card = self.model.card
        card.threshold = self.state.threshold
        card.training = {**self.recipe.model_dump(), "held_out_f1": self.state.scores, "commonest_codes_f1": baseline}
        self.model.save_description(self.folder)
        (self.folder / checkpoint.FILE).unlink()
        say(f"Kept epoch {self.state.scores.index(best) + 1}, with threshold {card.threshold:.3f}.")

    def _done(self) -> bool:
        scores = self.state.scores
        if self.recipe.epochs:
            return len(scores) >= self.recipe.epochs
        return bool(scores) and len(scores) - 1 - scores.index(max(scores)) >= self.recipe.patience

    def _start(self) -> None:
        if (self.folder / checkpoint.FILE).exists():
            self.state = checkpoint.restore(self.folder, self.state.run, self.model.network, self.optimizer)
            say(f"Resuming after update {self.state.step:,}.")
            return
        if self.recipe.from_titles:
            nodes = list(map(Trees(self.model.card.system).nearest, self.columns))
            titles = [node.title if node else label for node, label in zip(nodes, self.columns, strict=True)]
            if untitled := nodes.count(None):
                say(f"{untitled:,} codes have no title to start from. `treecoder release add` takes CMS's tables.")
            sample = [example.tokens[: self.recipe.max_tokens] for example in self.examples[:_SAMPLE_NOTES]]
            with self._precision():
                start_from_titles(self.model.network, list(map(self.model.reader.tokens, titles)), sample, self.priors)
        self._save()

    def _train_epoch(self, epoch: int) -> float:
        """Make the updates that remain of an epoch, and return their mean loss."""
        order = random.Random(f"{self.recipe.seed} {epoch}").sample(self.examples, len(self.examples))
        steps = range(self.state.step, (epoch + 1) * self.epoch_steps)
        self.model.network.train()
        loss = 0.0
        for step in progress(steps, f"Epoch {epoch + 1}", len(steps)):
            if time.monotonic() - self.saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
            first = step % self.epoch_steps * self.recipe.batch_size
            loss += self._update(order[first : first + self.recipe.batch_size]) / len(steps)
        return loss

    def _update(self, batch: Sequence[Example]) -> float:
        recipe, step = self.recipe, self.state.step
        torch.manual_seed(hash((recipe.seed, step)))  # a resumed run draws the same dropout
        losses = []
        for example in batch:  # one at a time, so that memory does not grow with the batch
            with self._precision():
                logits = self.model.network(example.tokens[: recipe.max_tokens])
            # A mean over thousands of labels would sink a rare one's gradient below Adam's epsilon.
            loss = binary_cross_entropy_with_logits(logits, self._targets(example).to(logits), reduction="sum")
            (loss / len(batch)).backward()
            losses.append(loss.detach())
        if not math.isfinite(mean := float(torch.stack(losses).mean())):
            raise FloatingPointError
        if recipe.epochs:
            factor = rate_factor(step, self.epoch_steps * recipe.epochs, recipe.warm_up)
        else:
            factor = plateau_factor(step, int(self.epoch_steps * _WARM_UP_BASE * recipe.warm_up), self.state.scores)
        for group, peak in zip(self.optimizer.param_groups, (recipe.learning_rate, recipe.label_rate), strict=True):
            group["lr"] = peak * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.state.step += 1
        return mean

    def _score_epoch(self, epoch: int, loss: float) -> None:
        examples = progress(self.held_out, "Scoring held-out notes", len(self.held_out))
        scores = torch.stack([self.model.probabilities(example.tokens) for example in examples])
        if scores.isnan().any():
            raise FloatingPointError
        threshold, f1 = self._tune(scores)
        if f1 > max(self.state.scores, default=0):
            self.state.threshold = threshold
            _, self.state.blind_f1 = self._tune(scores.mean(dim=0).expand_as(scores))
            self.model.save_weights(self.folder)
        self.state.scores.append(f1)
        self._save()
        say(f"Epoch {epoch + 1}: loss {loss:.2f}, held-out micro-F1 {f1:.3f}")

    def _tune(self, scores: Tensor) -> tuple[float, float]:
        """The best threshold for these scores of the held-out notes, and its micro-F1."""
        targets = torch.stack([self._targets(example) for example in self.held_out])
        return best_threshold(scores.numpy(), targets.numpy(), sum(len(example.codes) for example in self.held_out))

    def _targets(self, example: Example) -> Tensor:
        targets = torch.zeros(len(self.columns), dtype=torch.bool)
        targets[[self.columns[code] for code in example.codes if code in self.columns]] = True
        return targets

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.model.network.encoder.device.type, torch.bfloat16, enabled=self.recipe.bf16)

    def _save(self) -> None:
        checkpoint.store(private_folder(self.folder), self.state, self.model.network, self.optimizer)
        self.saved_at = time.monotonic()


def _fingerprint(examples: list[Example], recipe: Recipe) -> str:
    """Identifies a run for resuming. `patience` is left out, since it only decides when to stop."""
    digest = hashlib.sha256(recipe.model_dump_json(exclude={"patience"}).encode())
    for example in examples:
        digest.update(example.tokens.numpy().tobytes() + repr(sorted(example.codes)).encode())
    return digest.hexdigest()
