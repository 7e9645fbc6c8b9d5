"""DETR (Carion et al., 2020) and HOTR (Kim et al., 2021), as far as their decoders' outputs.

The two share a trunk. DETR's decoder has 100 object queries; HOTR's own has 16 interaction queries.
"""

import math
from collections import OrderedDict

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn

from ...models.checkpoints import State, load_strictly, rename
from .backbone import Backbone

WIDTH = 256
HEADS = 8
LAYERS = 6

HOTR_NAMES = {
    # The heads, the object decoder, and a second listing of the encoder.
    r"^(H_Pointer_embed|O_Pointer_embed|action_embed|interaction_transformer\.encoder)\.": None,
    r"^detr\.(class_embed|bbox_embed|query_embed|transformer\.decoder)\.": None,
    r"^detr\.backbone\.0\.body": "resnet",
    r"^detr\.input_proj": "projection",
    r"^detr\.transformer\.encoder\.layers": "encoder",
    r"^interaction_transformer\.decoder\.layers": "decoder",
    r"^interaction_transformer\.decoder\.norm": "norm",
    r"^query_embed\.weight": "queries",
    r"multihead_attn": "cross_attn",
    **{rf"\.norm{index + 1}\.": f".norms.{index}." for index in range(3)},
}
HUGGING_FACE_NAMES = {
    r"^(class_labels_classifier|bbox_predictor)\.": None,
    r"^model\.backbone\.conv_encoder\.model": "resnet",
    r"^model\.input_projection": "projection",
    r"^model\.(encoder|decoder)\.layers": r"\1",
    r"^model\.decoder\.layernorm": "norm",
    r"^model\.query_position_embeddings\.weight": "queries",
    r"self_attn_layer_norm": "norms.0",
    r"encoder_attn_layer_norm": "norms.1",
    r"^(encoder.*)final_layer_norm": r"\1norms.1",
    r"final_layer_norm": "norms.2",
    r"encoder_attn": "cross_attn",
    r"\.fc(\d)": r".linear\1",
}


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        projected = self.q_proj(queries), self.k_proj(keys), self.v_proj(values)
        query, key, value = (each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in projected)
        output: Tensor = self.out_proj(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        return output


class Layer(nn.Module):
    """An encoder layer or, with `cross_attn`, a decoder layer. Positions go to queries and keys, never values."""

    def __init__(self, decodes: bool) -> None:
        super().__init__()
        self.self_attn = Attention()
        self.cross_attn = Attention() if decodes else None
        self.linear1, self.linear2 = nn.Linear(WIDTH, 2048), nn.Linear(2048, WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(3 if decodes else 2))

    def forward(self, tokens: Tensor, positions: Tensor, *picture: Tensor) -> Tensor:
        """`picture` is the keys and the values that a decoder layer reads."""
        placed = tokens + positions
        tokens = self.norms[0](tokens + self.self_attn(placed, placed, tokens))
        if self.cross_attn:
            tokens = self.norms[1](tokens + self.cross_attn(tokens + positions, *picture))
        output: Tensor = self.norms[-1](tokens + self.linear2(self.linear1(tokens).relu()))
        return output


class QueryNetwork(nn.Module):
    """(batch, 3, height, width) to (batch, 256), the mean over the queries."""

    def __init__(self, queries: int) -> None:
        super().__init__()
        *stages, _pool, _classifier = torchvision.models.resnet50().named_children()
        self.resnet = nn.Sequential(OrderedDict(stages))
        self.projection = nn.Conv2d(2048, WIDTH, 1)
        self.encoder = nn.ModuleList(Layer(decodes=False) for _ in range(LAYERS))
        self.decoder = nn.ModuleList(Layer(decodes=True) for _ in range(LAYERS))
        self.queries = nn.Parameter(torch.randn(queries, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)

    def per_query(self, pictures: Tensor) -> Tensor:
        """(batch, queries, 256): HOTR's interaction representations, or DETR's object ones."""
        maps = self.projection(self.resnet(pictures))
        positions = sine_positions(int(maps.shape[2]), int(maps.shape[3]), maps.device)
        picture = maps.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            picture = layer(picture, positions)
        placed_picture = picture + positions
        answers = torch.zeros_like(self.queries).expand(picture.shape[0], -1, -1)
        for layer in self.decoder:
            answers = layer(answers, self.queries, placed_picture, picture)
        output: Tensor = self.norm(answers)
        return output

    def forward(self, pictures: Tensor) -> Tensor:
        return self.per_query(pictures).mean(dim=1)


def sine_positions(rows: int, columns: int, device: torch.device) -> Tensor:
    """(rows × columns, 256): half of the channels code the row, and half the column."""

    def code(count: int) -> Tensor:
        turns = torch.arange(1, count + 1, device=device) * (2 * math.pi / (count + 1e-6))
        angles = turns[:, None] / 10_000 ** (torch.arange(0, WIDTH // 2, 2, device=device) / (WIDTH // 2))
        return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    return torch.cat([code(rows).repeat_interleave(columns, dim=0), code(columns).repeat(rows, 1)], dim=1)


def _build(queries: int, state: State | None) -> nn.Module:
    network = QueryNetwork(queries)
    if state is not None:
        load_strictly(network, state)
    return network


def build_hotr(_: Backbone, state: State | None) -> nn.Module:
    return _build(16, state and _unpack_attention(rename(state, HOTR_NAMES)))


def build_detr(_: Backbone, state: State | None) -> nn.Module:
    return _build(100, state and rename(state, HUGGING_FACE_NAMES))


def _unpack_attention(state: State) -> State:
    """PyTorch's attention keeps its three projections in one tensor."""
    unpacked = rename(state, {"in_proj_": None})
    for key in state.keys() - unpacked.keys():
        for name, part in zip("qkv", state[key].chunk(3), strict=False):
            unpacked[key.replace("in_proj_", f"{name}_proj.")] = part
    return unpacked
