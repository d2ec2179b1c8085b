"""A small convolutional autoencoder, as an example for `transfer.module`."""

from math import ceil

from torch import Tensor, nn

CHANNELS, CODE = 32, 16


class Net(nn.Module):
    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape = shape
        height, width = (ceil(side / 4) for side in shape)
        self.encoder = nn.Sequential(
            nn.Conv2d(1, CHANNELS // 2, 5, stride=2, padding=2),
            nn.GELU(),
            nn.Conv2d(CHANNELS // 2, CHANNELS, 3, stride=2, padding=1),
            nn.GELU(),
            nn.Flatten(),
            nn.Linear(CHANNELS * height * width, CODE),
        )
        self.decoder = nn.Sequential(
            nn.Linear(CODE, CHANNELS * height * width),
            nn.Unflatten(1, (CHANNELS, height, width)),
            nn.GELU(),
            nn.ConvTranspose2d(CHANNELS, CHANNELS // 2, 4, stride=2, padding=1),
            nn.GELU(),
            nn.ConvTranspose2d(CHANNELS // 2, 1, 4, stride=2, padding=1),
        )

    def encode(self, x: Tensor) -> Tensor:
        return self.encoder(x[:, None])

    def decode(self, code: Tensor) -> Tensor:
        return self.decoder(code)[:, 0, : self.shape[0], : self.shape[1]]
