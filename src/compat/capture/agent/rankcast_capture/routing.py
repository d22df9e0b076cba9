"""Which experts the tokens choose, since no scores are computed."""

from __future__ import annotations

import functools
import os

import torch
from torch import Tensor

from . import link

#: A choice among more than this is taken to be among words, and not among experts.
MOST_EXPERTS = 4096

_last_choice = {"place": ""}


def remember_line() -> None:
    _last_choice["place"] = link.user_line()


def note_choices() -> None:
    """Once the host reads what follows from them."""
    link.note(
        f"{_last_choice['place'] or link.user_line()}: the scores here are not computed, so each "
        "is chosen equally often, or as --expert-skew says"
    )


def _loads(tokens: int, chosen: int, experts: int, skew: float) -> list[int]:
    """Expert e gets a share of (e + 1)^-skew, but no token twice."""
    weights = [(expert + 1.0) ** -skew for expert in range(experts)]
    left = tokens * chosen
    loads = []
    for expert, weight in enumerate(weights):
        loads.append(min(tokens, round(left * weight / sum(weights[expert:]))))
        left -= loads[-1]
    return loads


@functools.lru_cache(maxsize=8)
def choices(tokens: int, chosen: int, experts: int) -> Tensor:
    """For each token, `chosen` distinct experts."""
    skew = float(os.environ.get("RANKCAST_CAPTURE_SKEW", 0))
    if skew == 0:
        return (torch.arange(tokens * chosen, device="cpu") % experts).view(tokens, chosen)
    loads = torch.tensor(_loads(tokens, chosen, experts, skew), device="cpu")
    return torch.repeat_interleave(loads).view(chosen, tokens).t()
