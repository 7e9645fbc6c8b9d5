"""The default model: is something abnormal going on here, and does this moment stand out from its video?

Video labels alone teach a classifier to tell scenes apart, and it then flags an abnormal video throughout.
So a second head reads only the difference from the video's own background, in which the scene cancels.
The first head is its teacher. `docs/default-model.md` has the measurements behind the settings.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from ..core.records import Record
from .base import Batch, Model, Output, Presets
from .layers import drop_channels

SEGMENTS = 32
"""Training videos are pooled to this many, and time scales are stated in them."""
NEIGHBOURS = 2
"""The segments on each side that count as a segment's surroundings."""
TOP_SHARE = 1 / 8
"""Of a video's segments: the most suspicious ones, which answer for its label."""


class ContrastSettings(Record):
    hidden: PositiveInt = 64
    """The width of each head."""
    members: PositiveInt = 4
    """Independent sets of heads, whose opinions are averaged so that the seed matters less."""
    separate_streams: bool = True
    """A pair of heads for each feature set, so that none leans on another. Off, one pair reads them all."""
    channel_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5

    change_weight: NonNegativeFloat = 5.0
    """In the contrast head's target: the logits that a change of one standard deviation is worth."""
    contrast_weight: NonNegativeFloat = 2.0
    """Of contrast in the score. 0 leaves the appearance head alone."""

    pooling_radius: NonNegativeInt = 2
    """The most snippets on each side that are pooled into a segment. It bounds the blur of an event."""
    context: bool = True
    """Blend each head's opinion with its opinions nearby, so that a lull in a long event still scores."""
    background_radius: PositiveInt = 256
    """Snippets on each side that make up the background. It is bounded because long footage drifts."""


def moving_mean(x: Tensor, radius: int) -> Tensor:
    """The mean of `x` (sequences, time, channels) within `radius` of each time.

    Only rows that exist are counted: padding would tell the model where a video starts and ends.
    """
    time = x.shape[1]
    if radius == 0:
        return x
    if radius >= time - 1:
        return x.mean(dim=1, keepdim=True).expand_as(x)
    # As a picture one row high, the channels can stay last in memory, which is faster.
    picture = x.transpose(1, 2).unsqueeze(2)
    mean = F.avg_pool2d(picture, (1, 2 * radius + 1), stride=1, padding=(0, radius), count_include_pad=False)
    return mean.squeeze(2).transpose(1, 2)


def blend(x: Tensor, radius: int) -> Tensor:
    """Smoothing that leaves the shortest event at least half of its height."""
    return (x + moving_mean(x, radius)) / 2


def change(features: Tensor) -> Tensor:
    """How far each segment lies from those around it, as a root mean square: (videos, segments)."""
    return (features - moving_mean(features, NEIGHBOURS)).float().square().mean(dim=-1).sqrt()


class Head(nn.Module):
    """Two layers. With a `background_radius`, it sees only the difference from the background."""

    def __init__(self, width: int, hidden: int, background_radius: int | None = None) -> None:
        super().__init__()
        self.background_radius = background_radius
        self.project, self.out = nn.Linear(width, hidden, bias=False), nn.Linear(hidden, 1)
        self.bias = nn.Parameter(torch.zeros(hidden))

    def forward(self, features: Tensor, pooling_radius: int) -> Output:
        # Means commute with the projection, and cost far less after it.
        x = moving_mean(self.project(features).float(), pooling_radius)
        if self.background_radius:
            x = x - moving_mean(x, self.background_radius)
        embedding = F.relu(x + self.bias)
        return Output(self.out(embedding).squeeze(-1).float(), embedding)


class Opinions(NamedTuple):
    appearance: Tensor
    """(sequences, time, heads): the logit that this looks abnormal."""
    contrast: Tensor
    """(sequences, time, heads): how much more so than its background."""
    embedding: Tensor


class Contrast(Model):
    Settings = ContrastSettings
    LIGHT: ClassVar[dict[str, Any] | None] = {"members": 1}
    PRESETS: ClassVar[Presets] = {
        "default": {
            "training": {
                "segments": SEGMENTS,
                "batch": 32,
                "learning_rate": 1e-3,
                "weight_decay": 1e-2,
                "average": 0.998,
                "passes": 24,
                "min_steps": 200,
                "max_steps": 600,
                "window": None,  # Its reach sets windows that change no score.
            }
        }
    }

    def __init__(self, widths: Sequence[int], settings: ContrastSettings) -> None:
        super().__init__(widths, settings)
        self.settings = settings
        self.widths = list(widths) if settings.separate_streams else [sum(widths)]
        inputs = self.widths * settings.members
        self.appearance = nn.ModuleList(Head(width, settings.hidden) for width in inputs)
        self.contrast = nn.ModuleList(Head(width, settings.hidden, settings.background_radius) for width in inputs)

    @property
    def reach(self) -> int:
        """Two backgrounds, one after the other, and room for pooling and blending."""
        return 2 * self.settings.background_radius + 12 * self.settings.pooling_radius + NEIGHBOURS

    def forward(self, features: Tensor) -> Output:
        appearance, contrast, embedding = self._opinions(features)
        settings, segment = self.settings, 2 * self._pooling_radius(features) + 1
        # Probabilities are averaged, not logits: confidently normal neighbours cannot outvote a short event,
        # and a plainly abnormal video gains no more, which leaves contrast to rank its moments.
        probability = appearance.mean(dim=-1, keepdim=True).sigmoid()
        # Contrast only moves score within a video, so it cannot acquit one that is abnormal throughout.
        contrast = contrast.mean(dim=-1, keepdim=True)
        contrast = contrast - moving_mean(contrast, settings.background_radius)
        if settings.context:
            probability = blend(moving_mean(probability, segment), settings.background_radius)
            contrast = blend(contrast, NEIGHBOURS * segment)
        # Doubled, so that even odds and no contrast give a score of one half.
        evidence = torch.log(2 * probability + torch.finfo(probability.dtype).tiny)
        return Output((evidence + settings.contrast_weight * contrast).squeeze(-1), embedding)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Each crop is a sample of its own."""
        features = batch.features.flatten(0, 1)
        appearance, contrast, _ = self._opinions(features)
        top = appearance.topk(math.ceil(TOP_SHARE * features.shape[1]), dim=1).values.mean(dim=1)
        labels = batch.labels.repeat_interleave(batch.features.shape[1])[:, None].expand_as(top)
        members = self.settings.members  # Each learns as it would alone, against the same weight decay.
        return {
            "appearance": members * F.binary_cross_entropy_with_logits(top, labels),
            "contrast": members * self._contrast_loss(contrast, appearance.detach(), features),
        }

    def _contrast_loss(self, contrast: Tensor, appearance: Tensor, features: Tensor) -> Tensor:
        """Nothing stands out in a normal video; in an abnormal one, what looks worst and changes most.

        Video labels cannot train this head. Without the scene, the calm around an event gives an abnormal
        video away as surely as the event does, and the head learns to point at the calm.
        """
        streams = features.chunk(2)[1].split(self.widths, dim=-1)
        changes = torch.stack([change(stream) for stream in streams], dim=-1)
        hints = appearance.chunk(2)[1].mean(-1, True) / 2 + self.settings.change_weight * changes.mean(-1, True)
        target = hints - moving_mean(hints, self.settings.background_radius)
        normal, abnormal = contrast.chunk(2)
        return (normal.square() + (abnormal - target).square()).mean() / 2

    def _opinions(self, features: Tensor) -> Opinions:
        radius = self._pooling_radius(features)
        share = self.settings.channel_dropout
        members = (drop_channels(features, share) if self.training else features for _ in range(self.settings.members))
        streams = [stream for member in members for stream in member.split(self.widths, dim=-1)]
        appearance = [head(stream, radius) for head, stream in zip(self.appearance, streams, strict=True)]
        contrast = [head(stream, radius) for head, stream in zip(self.contrast, streams, strict=True)]
        return Opinions(
            torch.stack([each.logits for each in appearance], dim=-1),
            torch.stack([each.logits for each in contrast], dim=-1),
            torch.cat([each.embedding for each in appearance + contrast], dim=-1),
        )

    def _pooling_radius(self, features: Tensor) -> int:
        """Snippets are noisier than the segments that training saw, so they are pooled to resemble them."""
        return min(features.shape[1] // (2 * SEGMENTS), self.settings.pooling_radius)
