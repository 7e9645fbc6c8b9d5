"""OpenAI's CLIP (Radford et al., 2021). Only the text tower is open_clip's, which takes seconds to import."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...core.errors import VadError
from ...models.checkpoints import State, load_strictly, rename
from ..crops import ReadsPatches
from .backbone import Backbone

PATCH_SIDES = {"clip": 16, "clip-b32": 32}
WIDTH, HEADS, BLOCKS = 768, 12, 12
MOST_TOKENS = 77
TOWER_NAMES = {
    r"^(?!visual\.)": None,
    r"^visual\.(transformer\.)?": "",
    r"^conv1": "patches",
    r"attn\.in_proj_": "packed.",
    r"(attn|mlp)\.": "",
}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.packed, self.out_proj = (
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 3 * WIDTH),
            nn.Linear(WIDTH, WIDTH),
        )
        self.ln_2, self.c_fc, self.c_proj = (
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.Linear(4 * WIDTH, WIDTH),
        )

    def forward(self, tokens: Tensor, queries: int | None) -> Tensor:
        """The output for the first `queries` tokens."""
        query, key, value = self.packed(self.ln_1(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query[:, :, :queries], key, value)
        tokens = tokens[:, :queries] + self.out_proj(attended.transpose(1, 2).flatten(2))
        hidden = self.c_fc(self.ln_2(tokens))
        # QuickGELU. The plain one takes the same weights, but gives features at a cosine of 0.94 from the right ones.
        output: Tensor = tokens + self.c_proj(hidden * torch.sigmoid(1.702 * hidden))
        return output


class ImageTower(ReadsPatches):
    """In the last block, only the class token is computed."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        side = PATCH_SIDES[backbone.name]
        self.patches = nn.Conv2d(3, WIDTH, side, side, bias=False)
        shapes = [(WIDTH,), ((backbone.size // side) ** 2 + 1, WIDTH), (WIDTH, backbone.width)]
        self.class_embedding, self.positional_embedding, self.proj = (
            nn.Parameter(torch.empty(s).uniform_(-0.06, 0.06)) for s in shapes
        )
        self.ln_pre, self.ln_post = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.resblocks = nn.ModuleList(Block() for _ in range(BLOCKS))

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.patches(pictures).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_embedding.expand(patches.shape[0], 1, -1), patches], dim=1)
        tokens = self.ln_pre(tokens + self.positional_embedding)
        for number, block in enumerate(self.resblocks, 1):
            tokens = block(tokens, queries=1 if number == BLOCKS else None)
        features: Tensor = self.ln_post(tokens[:, 0]) @ self.proj
        return features


def build(backbone: Backbone, state: State | None) -> nn.Module:
    with torch.device("meta") if state else nullcontext():  # Random initial weights would take seconds.
        tower = ImageTower(backbone)
    if state:
        load_strictly(tower, rename(state, TOWER_NAMES))
    return tower


def load_clip(backbone: Backbone, state: State | None) -> Any:
    """Both towers, as open_clip has them."""
    import open_clip

    with torch.device("meta") if state else nullcontext():
        clip = open_clip.CLIP(**open_clip.get_model_config(f"ViT-B-{PATCH_SIDES[backbone.name]}-quickgelu"))
    if state:
        load_strictly(clip, state)
        clip.attn_mask = torch.full(clip.attn_mask.shape, -torch.inf).triu(1)
    return clip.eval()


@torch.inference_mode()
def embed_texts(clip: Any, texts: Sequence[str]) -> Tensor:
    """(texts, 512), of unit length, in the space of the image features."""
    import open_clip

    tokens = open_clip.tokenize(list(texts), context_length=MOST_TOKENS + 1)  # It would cut a text without saying so.
    if cut := tokens[:, -1].nonzero().tolist():
        raise VadError(f"CLIP reads {MOST_TOKENS} tokens, or about 50 words. Shorten {texts[cut[0][0]]!r:.80}.")
    # Attention is causal, so the padding after the longest text changes nothing and can go.
    length, whole = int(tokens.argmax(dim=1).max()) + 1, (clip.positional_embedding, clip.attn_mask)
    clip.positional_embedding, clip.attn_mask = nn.Parameter(whole[0][:length], False), whole[1][:length, :length]
    try:
        features: Tensor = clip.encode_text(tokens[:, :length], normalize=True)
    finally:
        clip.positional_embedding, clip.attn_mask = whole
    return features
