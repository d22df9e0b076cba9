"""Keeps Inductor from fusing the small operators whose results may decide shapes.

A fused kernel is never run, so its results are not known. An operator that stays apart reaches the
recorder, which computes it. Those that choose experts and count their tokens are of this kind.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from . import evaluation, values
from .imports import after_import

MARK = "rankcast_stays_apart"


def _name_of(node: Node) -> str:
    return getattr(getattr(node.target, "overloadpacket", None), "__name__", "")


def _results_of(node: Node) -> list[Tensor]:
    return [value for value in tree_leaves(node.meta.get("val")) if isinstance(value, Tensor)]


def _elements_in(tensor: Tensor) -> int:
    """A side that depends on data counts as 1."""
    return math.prod(s if isinstance(s, int) else s.node.hint or 1 for s in tensor.shape)


def _is_computable(node: Node, computable: set[Node]) -> bool:
    results = _results_of(node)
    if any(_elements_in(result) > values.MOST_INTEGERS for result in results):
        return False
    if node.op != "call_function":
        return all(
            not values.is_float(t) or _elements_in(t) * t.element_size() <= values.MOST_FLOAT_BYTES
            for t in results
        )
    sources = node.all_input_nodes
    if _name_of(node).startswith("inductor_"):  # Its random numbers exist only in fused kernels.
        return False
    if _name_of(node) in evaluation.CHOOSERS and not all(map(values.is_float, results)):
        return True
    if sources and _name_of(sources[0]) in evaluation.CHOOSERS and sources[0] in computable:
        return not any(map(values.is_float, results))  # Its choices, and not their scores.
    return computable.issuperset(sources)


def _may_read_values(node: Node) -> bool:
    name = _name_of(node)
    return (
        node.op == "output"
        or name in ("_local_scalar_dense", "nonzero")
        or any(part in name for part in ("grouped_mm", "attention", "attn", "all_to_all"))
    )


def mark_deciding_nodes(graph: Graph) -> None:
    computable: set[Node] = set()
    for node in graph.nodes:
        if _is_computable(node, computable):
            computable.add(node)
    wanted = [
        source
        for node in filter(_may_read_values, graph.nodes)
        for source in node.all_input_nodes
        if not any(map(values.is_float, _results_of(source)))
    ]
    while wanted:
        if (node := wanted.pop()) in computable:
            computable.remove(node)
            wanted += node.all_input_nodes
            is_view = getattr(node.target, "is_view", False)
            is_aten = getattr(node.target, "namespace", "") in ("aten", "prims")
            node.meta[MARK] = is_aten and not is_view and bool(_results_of(node))


def install() -> None:
    def patch_lowering(module: Any) -> None:
        run, is_unsupported = module.GraphLowering.run, module.fallback_node_due_to_unsupported_type

        def mark_and_run(lowering: Any, *args: Any) -> Any:
            mark_deciding_nodes(lowering.graph)
            return run(lowering, *args)

        module.GraphLowering.run = mark_and_run
        module.fallback_node_due_to_unsupported_type = lambda node, *args, **kwargs: (
            node.meta.get(MARK) or is_unsupported(node, *args, **kwargs)
        )

    def keep_topk_whole(module: Any) -> None:
        module.decompositions.pop(torch.ops.aten.topk.default, None)

    after_import("torch._inductor.decomposition", keep_topk_whole)
    after_import("torch._inductor.graph", patch_lowering)
