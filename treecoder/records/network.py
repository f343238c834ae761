"""The feed-forward and GRU networks that give a record its codes."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from treecoder.records.features import Inputs
from treecoder.records.loop import Rows, descend
from treecoder.records.vocabulary import Encoded

HIDDEN = 384
EMBEDDING = 48
STATE = 64
DROPOUT = 0.5
INPUT_DROPOUT = 0.15
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.3
SPREAD = 0.02
BATCH = 512
LISTED_GAIN = 10  # Adam moves a weight by about the rate at each step, which is too slow for the `listed` weights


class Shape(NamedTuple):
    """The widths that fix a network's weights."""

    bag: int
    context: int
    lists: list[int]
    outputs: int
    gru: bool


class SparseLinear(nn.EmbeddingBag):
    """Multiplies the rows of a SciPy matrix by its weights."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__(inputs, outputs, mode="sum", include_last_offset=True)
        self.dropout = nn.Dropout(dropout)
        nn.init.normal_(self.weight, std=SPREAD)

    def times(self, matrix: csr_array) -> Tensor:
        indices, ends = (torch.from_numpy(array).long() for array in (matrix.indices, matrix.indptr))
        return self.forward(indices, ends, self.dropout(torch.from_numpy(matrix.data)))


class ListReader(nn.Module):
    """A GRU over one list, whose first state comes from the record's numbers and categories."""

    def __init__(self, nodes: int, context: int) -> None:
        super().__init__()
        self.embed = SparseLinear(nodes, EMBEDDING, INPUT_DROPOUT)
        self.start = SparseLinear(context, STATE)
        self.gru = nn.GRU(EMBEDDING, STATE)
        self.out = nn.Linear(STATE, HIDDEN)

    def forward(self, tokens: Encoded, context: csr_array) -> Tensor:
        state = self.start.times(context).tanh()
        ends = torch.from_numpy(tokens.members.indptr).long()
        filled = ends.diff().nonzero()[:, 0]
        if len(filled):
            # A GRU remembers its last input best, and a list starts with its main token, so it is read backwards.
            lengths = ends.diff()[filled]
            backwards = ends[1:][filled] - 1 - torch.arange(int(lengths.max()))[:, None]
            order = pack_padded_sequence(backwards, lengths, enforce_sorted=False)
            steps = order._replace(data=self.embed.times(tokens.occurrences[order.data.numpy()]))
            state = state.index_copy(0, filled, self.gru(steps, state[filled][None])[1][0])
        return self.out.forward(state)


class RecordNetwork(nn.Module):
    """One hidden layer over the bag of inputs. With `gru`, it also gets a GRU's reading of each list."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.bag = SparseLinear(shape.bag, HIDDEN, INPUT_DROPOUT)
        self.readers = nn.ModuleList(ListReader(nodes, shape.context) for nodes in shape.lists if shape.gru)
        self.out = nn.Linear(HIDDEN, shape.outputs)
        self.listed = nn.Parameter(torch.zeros(len(shape.lists)))

    def forward(self, inputs: Inputs) -> Tensor:
        hidden = self.bag.times(inputs.bag)
        for reader, tokens in zip(self.readers, inputs.lists, strict=False):
            hidden = hidden + reader(tokens, inputs.context)
        logits = self.out.forward(functional.dropout(hidden.relu(), DROPOUT, self.training))
        for weight, codes in zip(self.listed, inputs.listed, strict=True):
            # One weight serves all codes: it learns, say, that a secondary diagnosis is not also the principal one.
            cells = tuple(torch.from_numpy(index).long() for index in codes.nonzero())
            logits.index_put_(cells, LISTED_GAIN * weight, accumulate=True)
        return logits


def loss(logits: Tensor, truth: csr_array, single: bool) -> Tensor:
    if single:
        return functional.cross_entropy(logits, torch.from_numpy(truth.indices).long())
    wanted = torch.from_numpy(truth.toarray())
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / len(wanted)


def new_network(inputs: Inputs, truth: csr_array, gru: bool) -> RecordNetwork:
    """Random weights, with each code's bias at its frequency."""
    count, outputs = truth.shape
    nodes = [tokens.occurrences.shape[1] for tokens in inputs.lists]
    network = RecordNetwork(Shape(inputs.bag.shape[1], inputs.context.shape[1], nodes, outputs, gru))
    network.out.bias.data = torch.from_numpy((truth.sum(axis=0) + 1) / (count + 2)).float().logit()
    return network


def epochs(network: RecordNetwork, inputs: Inputs, truth: csr_array, single: bool) -> Iterator[RecordNetwork]:
    def batch_loss(rows: Rows) -> Tensor:
        return loss(network(inputs.take(rows)), truth[rows], single)

    count = truth.shape[0]
    return descend(network, batch_loss, count, min(max(count // 50, 8), BATCH), LEARNING_RATE, WEIGHT_DECAY)
