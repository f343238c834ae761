"""The published architecture: an encoder over 128-token chunks, then attention for each label."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

CHUNK_TOKENS = 128
_CHUNKS_AT_ONCE = 32


class LabelAttention(nn.Module):
    """The layers have the names that Edin et al.'s checkpoints give them."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.first_linear = nn.Linear(width, width, bias=False)
        self.second_linear = nn.Linear(width, labels, bias=False)
        self.third_linear = nn.Linear(width, labels)
        for layer in (self.first_linear, self.second_linear, self.third_linear):
            nn.init.normal_(layer.weight, std=0.03)

    def forward(self, states: Tensor) -> Tensor:
        """A logit for each label, from one note's token states."""
        # The fused kernel never holds the labels-by-tokens matrix, which is gigabytes for a long note.
        queries, keys = self.second_linear.weight, torch.tanh(self.first_linear(states))
        pooled = scaled_dot_product_attention(queries[None, None], keys[None, None], states[None, None], scale=1.0)
        return (pooled[0, 0] * self.third_linear.weight).sum(dim=1) + self.third_linear.bias


class PlmIcdNetwork(nn.Module):
    def __init__(self, encoder: PreTrainedModel, labels: int) -> None:
        super().__init__()
        encoder.pooler = None  # type: ignore[assignment]  # never used, and absent from some checkpoints
        self.encoder = encoder
        self.attention = LabelAttention(encoder.config.hidden_size, labels)

    def forward(self, tokens: Tensor) -> Tensor:
        """A logit for each label, from one note's token ids."""
        logits: Tensor = self.attention(self.states(tokens))
        return logits

    def states(self, tokens: Tensor) -> Tensor:
        """The encoder's output for each token. A chunk sees no other chunk."""
        groups = tokens.split(CHUNK_TOKENS * _CHUNKS_AT_ONCE)
        return torch.cat([self.encode(list(group.split(CHUNK_TOKENS))) for group in groups])

    def encode(self, chunks: list[Tensor]) -> Tensor:
        """The chunks' states, joined. Padding is masked in the encoder and left out of the result."""
        ids = pad_sequence(chunks, batch_first=True, padding_value=self.encoder.config.pad_token_id or 0)
        real = pad_sequence([torch.ones_like(chunk) for chunk in chunks], batch_first=True).to(self.encoder.device)
        states: Tensor = self.encoder(input_ids=ids.to(real.device).long(), attention_mask=real).last_hidden_state
        return states[real.bool()]
