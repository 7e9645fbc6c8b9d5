"""DTCL's switches. The defaults are the authors' released code; `PRINTED` is the network in their paper."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from ...core.records import Record


class DtclSettings(Record):
    width: Annotated[int, Field(gt=0, multiple_of=8)] = 512
    multi_scale: bool = True
    """Off leaves a one-layer stem."""
    depth: PositiveInt = 3
    """Of the stem and of each branch."""
    branch_input: Literal["features", "stem"] = "features"
    branch_activation: Literal["relu", "sigmoid"] = "relu"
    mix: Literal["sum", "gate", "both"] = "both"
    """Eq. 4 adds the branches to the stem, the prose gates the stem by them, and the code does both."""

    fusion: Literal["gate", "local", "global", "sum", "product", "cross-attention"] = "gate"
    """`global` is the network without adaptive global-local fusion."""
    printed_graph: bool = False
    """Eqs. 5 and 6: a learnt decay, a bias and a linear layer after the graph convolution."""
    attention_blocks: PositiveInt = 2
    distance_attention: Literal["columns", "rows", "literal"] = "columns"
    """The decay matrix over its column sums or its row sums; or its softmax, as eq. 8 literally has it."""

    addressing: Literal["sigmoid", "softmax"] = "sigmoid"
    miner: Literal["memories", "classifier"] = "memories"
    top_k: PositiveInt | None = None
    """Over time. None is one segment in 16, plus one."""
    triplet: Literal["hinge", "softplus"] = "hinge"
    margin: NonNegativeFloat = 1.0
    positive_weight: NonNegativeFloat = 1.0
    hard_weight: NonNegativeFloat = 0.01
    memory_weight: NonNegativeFloat = 0.0
    """Of UR-DMU's four memory losses (0.1 there). Without them nothing ties a memory to its class."""


PRINTED: dict[str, Any] = {
    "depth": 2,
    "branch_input": "stem",
    "branch_activation": "sigmoid",
    "mix": "sum",
    "printed_graph": True,
    "attention_blocks": 1,
    "distance_attention": "rows",
    "addressing": "softmax",
    "top_k": 4,
    "triplet": "softplus",
    "hard_weight": 1.0,
}
