"""What the anomalies of each category look like, so that a run can name its events."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data_manifests import Video
from ..models import Model
from .data import TrainingData

MOST_VIDEOS_A_CATEGORY = 40
RIDGE = 0.1


@torch.inference_mode()
def fit_categories(
    model: Model, data: TrainingData, videos: Sequence[Video], device: torch.device
) -> dict[str, Tensor]:
    """A ridge regression on the moments that the model blames: for each, the weights and then the constant."""
    names, looks, owners = sorted({video.category for video in videos if video.label and video.category}), [], []
    for number, name in enumerate(names):
        for index in [i for i, video in enumerate(videos) if video.label and video.category == name][
            :MOST_VIDEOS_A_CATEGORY
        ]:
            segments = data.video(index, device)
            looks.append((model(segments[None]).logits[0].softmax(dim=0) @ segments).cpu().double())
            owners.append(number)
    if not looks:
        return {}
    inputs, targets = torch.stack(looks), F.one_hot(torch.tensor(owners)).double()
    centred = inputs - inputs.mean(dim=0)
    products = centred @ centred.T
    ridge = (RIDGE * products.diagonal().mean() + 1e-9) * torch.eye(len(products))
    weights = centred.T @ torch.linalg.solve(products + ridge, targets - targets.mean(dim=0))
    constants = targets.mean(dim=0) - inputs.mean(dim=0) @ weights
    return dict(zip(names, torch.cat([weights, constants[None]]).T.float(), strict=True))
