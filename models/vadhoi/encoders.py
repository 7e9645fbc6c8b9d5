"""Human-object interaction and action learning, HOIAL (eqs. 1 to 6). The layers are LXMERT's, post-norm."""

from torch import Tensor, nn

from ..layers import Attention, Dropout, start_quiet

WIDTH = 512
HEADS = 8
DROPOUT = 0.1


class AttentionStep(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.dropout, self.norm = (Attention(WIDTH, HEADS), Dropout(DROPOUT), nn.LayerNorm(WIDTH))
        start_quiet(self.attention.out)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        output: Tensor = self.norm(x + self.dropout(self.attention(x, context)))
        return output


class EncoderLayer(nn.Module):
    """Self-attention, then a feed-forward layer. There is no position code, since lengths differ at test time."""

    def __init__(self) -> None:
        super().__init__()
        self.attend = AttentionStep()
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH), Dropout(DROPOUT)
        )
        self.norm = nn.LayerNorm(WIDTH)
        start_quiet(self.feed_forward[2])

    def forward(self, x: Tensor) -> Tensor:
        x = self.attend(x, x)
        output: Tensor = self.norm(x + self.feed_forward(x))
        return output


def stream_encoder(inputs: int, layers: int) -> nn.Module:
    """Eqs. 1 and 2. CLIP's features have the working width already, and enter as they are."""
    projection = nn.Identity() if inputs == WIDTH else nn.Linear(inputs, WIDTH)
    return nn.Sequential(projection, *(EncoderLayer() for _ in range(layers)))


class CrossDomainLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cross = AttentionStep()
        self.action, self.hoi = EncoderLayer(), EncoderLayer()

    def forward(self, action: Tensor, hoi: Tensor) -> tuple[Tensor, Tensor]:
        action, hoi = self.cross(action, hoi), self.cross(hoi, action)  # Eqs. 3 and 4: one module, both ways.
        return self.action(action), self.hoi(hoi)  # Eqs. 5 and 6
