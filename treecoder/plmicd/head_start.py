"""Initial attention weights made from the codes' titles, so that a code can be learnt from one or two notes."""

import torch
from torch import Tensor

from treecoder.plmicd.network import CHUNK_TOKENS, PlmIcdNetwork

_TITLES_AT_ONCE = 16
# Standard deviations over a note's tokens. The last two were chosen on held-out CodiEsp training notes.
_TANH_INPUT_SPREAD = 0.15  # small, so that tanh starts out close to the identity
_ATTENTION_SPREAD = 2.0
_LOGIT_SPREAD = 0.6


@torch.no_grad()
def start_from_titles(network: PlmIcdNetwork, titles: list[Tensor], notes: list[Tensor], priors: Tensor) -> None:
    """Point each label at the tokens that resemble its title, with a bias that gives its prior over `notes`."""
    network.eval()
    note_states = [network.states(tokens).float() for tokens in notes]
    sample = torch.cat([states[:: max(len(states) // 64, 1)] for states in note_states])
    directions = _mean_states(network, titles) - sample.mean(dim=0)
    directions /= (sample @ directions.T).float().std(dim=0)[:, None]

    head, gain = network.attention, _TANH_INPUT_SPREAD / sample.std()
    torch.nn.init.eye_(head.first_linear.weight).mul_(gain)
    head.second_linear.weight.copy_(directions * _ATTENTION_SPREAD / gain)
    head.third_linear.weight.copy_(directions * _LOGIT_SPREAD)
    torch.clear_autocast_cache()
    logits = torch.stack([head(states) for states in note_states])
    head.third_linear.bias.add_(priors.to(logits.device).logit(eps=1e-6) - logits.mean(dim=0))


def _mean_states(network: PlmIcdNetwork, texts: list[Tensor]) -> Tensor:
    means: list[Tensor] = []
    for start in range(0, len(texts), _TITLES_AT_ONCE):
        chunks = [tokens[:CHUNK_TOKENS] for tokens in texts[start : start + _TITLES_AT_ONCE]]
        means += (states.float().mean(dim=0) for states in network.encode(chunks).split(list(map(len, chunks))))
    return torch.stack(means)
