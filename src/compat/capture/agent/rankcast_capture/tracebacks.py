"""Shows the script's errors as it would have shown them, without the agent's frames."""

from __future__ import annotations

import faulthandler
import sys
from types import TracebackType
from typing import Any

from .link import DISPATCHER


def _module_of(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__", ""))


def _without_agent(first: TracebackType | None) -> TracebackType | None:
    """An error that the agent itself has raised keeps its frames."""
    entries = []
    while first is not None:
        entries.append(first)
        first = first.tb_next
    ours = [_module_of(entry).startswith("rankcast_capture") for entry in entries]
    if not any(ours) or (ours[-1] and not _module_of(entries[-1]).endswith(".saving")):
        return entries[0] if entries else None
    kept = None
    for entry, is_ours in zip(reversed(entries), reversed(ours), strict=True):
        if not is_ours and _module_of(entry) not in DISPATCHER:
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def install() -> None:
    show = sys.excepthook

    def show_own_frames(kind: Any, error: BaseException, first: TracebackType | None) -> None:
        own = _without_agent(first)
        show(kind, error.with_traceback(own), own)

    sys.excepthook = show_own_frames
    faulthandler.enable()  # So that a crash too shows the script's line.
