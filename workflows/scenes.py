"""Synthetic street scenes for the demo, some with a staged fire."""

import random
from collections.abc import Iterator
from pathlib import Path

import av
from PIL import Image, ImageDraw

from ..core.files import atomic_write

WIDTH, HEIGHT, FPS, SECONDS = 320, 240, 15, 10
PAVEMENT, ROAD = 140, 175
FLAMES = ("#c62800", "#ff6d00", "#ffab00", "#ffee58")


def write_scene(path: Path, seed: int, fire: tuple[float, float] | None, seconds: int = SECONDS) -> None:
    """`fire` is when it burns, in seconds."""
    with atomic_write(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "ultrafast", "threads": "1"})
        stream.width, stream.height = WIDTH, HEIGHT
        for picture in _pictures(random.Random(seed), fire, seconds):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))  # type: ignore[no-untyped-call]
        container.mux(stream.encode())


def _pictures(chance: random.Random, fire: tuple[float, float] | None, length: int) -> Iterator[Image.Image]:
    def colour(lightness: int) -> str:
        return f"hsl({chance.randrange(360)},{chance.randrange(20, 70)}%,{lightness}%)"

    def movers(count: int, speed: int) -> list[tuple[int, float, str]]:
        return [
            (chance.randrange(WIDTH), chance.uniform(0.5, 1) * chance.choice([-speed, speed]), colour(45))
            for _ in range(count)
        ]

    street = _street(chance, [colour(chance.randrange(35, 70)) for _ in range(5)])
    walkers, cars, hearth = movers(chance.randint(2, 4), 25), movers(2, 80), chance.randrange(60, WIDTH - 60)
    for seconds in (frame / FPS for frame in range(length * FPS)):
        picture = street.copy()
        draw = ImageDraw.Draw(picture)
        if fire and fire[0] <= seconds < fire[1]:
            _draw_fire(draw, hearth, chance)
        for start, speed, clothes in walkers:
            x, stride = (start + speed * seconds) % WIDTH, abs(seconds * 16 % 12 - 6)
            draw.line([x - stride, 168, x, 154, x + stride, 168], "#222", 3)
            draw.rectangle([x - 4, 138, x + 4, 155], clothes)
            draw.ellipse([x - 4, 129, x + 4, 137], "#e0ac86")
        for y, (start, speed, paint) in zip((190, 220), cars, strict=True):
            x = (start + speed * seconds) % (WIDTH + 60) - 60
            draw.rounded_rectangle([x + 12, y - 11, x + 44, y + 4], 4, "#cfe3f2", paint, 2)
            draw.rounded_rectangle([x, y, x + 58, y + 12], 4, paint)
            for wheel in (x + 13, x + 45):
                draw.circle((wheel, y + 12), 5, "#111")
        yield picture


def _street(chance: random.Random, walls: list[str]) -> Image.Image:
    street = Image.new("RGB", (WIDTH, HEIGHT), f"hsl(205,60%,{chance.randrange(55, 85)}%)")
    draw, side = ImageDraw.Draw(street), WIDTH // len(walls)
    for left, wall in zip(range(0, WIDTH, side), walls, strict=True):
        roof = chance.randrange(20, 85)
        draw.rectangle([left + 2, roof, left + side - 2, PAVEMENT], wall)
        for y in range(roof + 8, PAVEMENT - 16, 20):
            for x in range(left + 9, left + side - 12, 18):
                draw.rectangle([x, y, x + 9, y + 11], "#dfeaf2")
    draw.rectangle([0, PAVEMENT, WIDTH, ROAD], "#aaa")
    draw.rectangle([0, ROAD, WIDTH, HEIGHT], "#444")
    return street


def _draw_fire(draw: ImageDraw.ImageDraw, x: int, chance: random.Random) -> None:
    for y in range(90, 0, -9):
        draw.circle((x + chance.uniform(-25, 25), y), chance.uniform(16, 30), f"hsl(0,0%,{chance.randrange(12, 35)}%)")
    for layer, colour in enumerate(FLAMES):
        for _ in range(7):
            base, height = (x + chance.uniform(-1, 1) * (42 - 9 * layer), chance.uniform(0.5, 1) * (105 - 22 * layer))
            draw.polygon([base - 15, 150, base + chance.uniform(-9, 9), 150 - height, base + 15, 150], colour)
