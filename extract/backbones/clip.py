"""OpenAI's CLIP ViT-B/16 (Radford et al., 2021), from open_clip."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import open_clip
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...core.errors import VadError
from ...models.checkpoints import State, load_strictly
from ..crops import ReadsPatches
from .backbone import Backbone

# The plain variant loads the same weights, but gives features at a cosine of 0.94 from the right ones.
ARCHITECTURE = "ViT-B-16-quickgelu"
MOST_TOKENS = 77


class ImageTower(ReadsPatches):
    """open_clip's vision transformer, but for the last block, where only the class token is computed."""

    def __init__(self, visual: Any) -> None:
        super().__init__()
        self.visual, self.patches = visual, visual.conv1

    def forward(self, pictures: Tensor) -> Tensor:
        visual = self.visual
        patches = self.patches(pictures).flatten(2).transpose(1, 2)
        tokens = torch.cat([visual.class_embedding.expand(patches.shape[0], 1, -1), patches], dim=1)
        tokens = visual.ln_pre(tokens + visual.positional_embedding)
        *blocks, last = visual.transformer.resblocks
        for block in blocks:
            tokens = _run_block(block, tokens, queries=None)
        features: Tensor = visual.ln_post(_run_block(last, tokens, queries=1)[:, 0]) @ visual.proj
        return features


def _run_block(block: Any, tokens: Tensor, queries: int | None) -> Tensor:
    """The block's output for the first `queries` tokens."""
    attention = block.attn
    packed = F.linear(block.ln_1(tokens), attention.in_proj_weight, attention.in_proj_bias)
    query, key, value = packed.unflatten(2, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
    attended = F.scaled_dot_product_attention(query[:, :, :queries], key, value)
    tokens = tokens[:, :queries] + attention.out_proj(attended.transpose(1, 2).flatten(2))
    output: Tensor = tokens + block.mlp(block.ln_2(tokens))
    return output


def load_clip(state: State | None) -> Any:
    """Both towers, as open_clip has them."""
    with torch.device("meta") if state else nullcontext():  # Random initial weights would take seconds.
        clip = open_clip.CLIP(**open_clip.get_model_config(ARCHITECTURE))
    if state:
        load_strictly(clip, state)
        clip.attn_mask = torch.full(clip.attn_mask.shape, -torch.inf).triu(1)
    return clip.eval()


def build(_: Backbone, state: State | None) -> nn.Module:
    return ImageTower(load_clip(state).visual)


@torch.inference_mode()
def embed_texts(texts: Sequence[str], state: State | None) -> Tensor:
    """(texts, 512), of unit length, in the space of the image features."""
    tokens = open_clip.tokenize(list(texts), context_length=MOST_TOKENS + 1)  # It would cut a text without saying so.
    if cut := tokens[:, -1].nonzero().tolist():
        raise VadError(f"CLIP reads {MOST_TOKENS} tokens, or about 50 words. Shorten {texts[cut[0][0]]!r:.80}.")
    clip = load_clip(state)
    # Attention is causal, so the padding after the longest text changes nothing and can go.
    length = int(tokens.argmax(dim=1).max()) + 1
    clip.positional_embedding = nn.Parameter(clip.positional_embedding[:length])
    clip.attn_mask = clip.attn_mask[:length, :length]
    features: Tensor = clip.encode_text(tokens[:, :length], normalize=True)
    return features
