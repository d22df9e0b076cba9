"""The values of small tensors, which decide shapes and branches.

Device memory is host memory here, so a small CUDA tensor can be seen as a CPU tensor, and an
operator whose tensors are all small is run on the CPU too. A small result of large inputs is
guessed. Each storage carries how far its values can be trusted.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from . import link, routing

MOST_FLOAT_BYTES = 1 << 10
MOST_INTEGERS = 1 << 22


class Trust(enum.IntEnum):
    """A result is trusted as far as the least trusted of its inputs."""

    UNKNOWN = 0  # The memory holds nothing, until a guess is needed.
    GUESSED = 1
    ROUTED = 2  # It follows from the assumed choice of experts.
    MIRRORED = 3  # It follows from the assumption that other ranks hold what this one does.
    REAL = 4


def is_float(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def is_small(tensor: Tensor) -> bool:
    """Floats whose values are known, as when cast from integers, are as good as those."""
    if tensor.numel() > MOST_INTEGERS or tensor.layout is not torch.strided:
        return False
    storage = tensor.untyped_storage()
    if not is_float(tensor):
        return bool(storage.nbytes() <= MOST_INTEGERS * tensor.element_size())
    size = max(storage.nbytes(), tensor.nbytes)
    return bool(size <= MOST_FLOAT_BYTES or getattr(storage, "trust", 0) >= Trust.ROUTED)


def on_host(tensor: Tensor) -> Tensor:
    """The same memory, as a CPU tensor."""
    if not tensor.is_cuda:
        return tensor
    storage = tensor.untyped_storage()
    same = torch._C._construct_storage_from_data_pointer(
        storage.data_ptr(), torch.device("cpu"), storage.nbytes()
    )
    alias = torch.empty(0, dtype=tensor.dtype, device="cpu")
    return alias.set_(same, tensor.storage_offset(), tensor.shape, tensor.stride())


def mark(tensors: Iterable[Tensor], trust: Trust) -> None:
    for tensor in tensors:
        if tensor.is_cuda:
            storage = tensor.untyped_storage()
            storage.trust, storage.arrival = trust, None


def forget(tensors: Iterable[Tensor]) -> None:
    """For tensors that a kernel would have written."""
    mark(filter(is_small, tensors), Trust.UNKNOWN)


def expect(tensor: Tensor, arrive: Callable[[Tensor], Trust]) -> None:
    """`arrive` fills the tensor, but not before its values are needed."""
    if not tensor.is_cuda:
        arrive(tensor)
        return
    storage, alias = tensor.untyped_storage(), on_host(tensor)
    earlier = getattr(storage, "arrival", None)
    storage.trust = Trust.REAL
    storage.arrival = lambda: min(earlier() if earlier else Trust.REAL, arrive(alias))


def known_trust(tensor: Tensor) -> Trust | None:
    """None for memory that nothing has written."""
    if not tensor.is_cuda:
        return Trust.REAL
    if not is_small(tensor):
        return Trust.UNKNOWN
    storage = tensor.untyped_storage()
    if arrival := getattr(storage, "arrival", None):
        storage.arrival = None
        storage.trust = arrival()
    trust: Trust | None = getattr(storage, "trust", None)
    return trust


def guess_for(tensor: Tensor) -> int:
    """A loss or a norm of 1 is finite and divides safely, and an index of 0 is in range."""
    return 1 if is_float(tensor) else 0


def settle(tensor: Tensor) -> Trust:
    """Makes sure that a small tensor holds values, if only guessed ones."""
    trust = known_trust(tensor)
    if trust:
        return trust
    elements = tensor.untyped_storage().nbytes() // tensor.element_size()
    on_host(tensor).as_strided((elements,), (1,), 0).fill_(guess_for(tensor))
    mark([tensor], Trust.GUESSED)
    return Trust.GUESSED


def trusted_list(tensor: Tensor | None) -> list[int] | None:
    """The values of a tensor of offsets or sizes, unless they would be guesses."""
    if tensor is None or (known_trust(tensor) or 0) < Trust.ROUTED:
        return None
    note_read(settle(tensor), is_branch=False)
    return list(on_host(tensor).flatten().tolist())


def as_host_argument(value: Any) -> Any:
    if isinstance(value, Tensor):
        return on_host(value)
    if isinstance(value, list | tuple):
        return [as_host_argument(item) for item in value]
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return None if isinstance(value, torch.Generator) else value


def note_read(trust: Trust, is_branch: bool) -> None:
    """The host is about to see a value."""
    if trust == Trust.REAL:
        return
    if trust == Trust.ROUTED:
        routing.note_choices()
        return
    if trust == Trust.MIRRORED:
        doubt = "a value from other ranks is read, and each is taken to hold what this one does"
    elif is_branch:
        doubt = "a branch depends on a guessed value, and may go the other way on GPUs"
    else:
        doubt = "a guessed value is read, which matters if it decides a shape or a branch"
    link.note(f"{link.user_line()}: {doubt}")
