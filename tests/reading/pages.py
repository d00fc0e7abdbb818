"""Text in the font that Pillow carries."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def write_font(path):
    path.write_bytes(ImageFont.load_default(10).font_bytes)
    return path


def page(text, size=40, angle=0, ink="black", paper="white", tracking=0, shear=0):
    font = ImageFont.load_default(size)
    lines = text.split("\n")
    width = round(max(map(font.getlength, lines))) + 3 * size
    picture = Image.new("RGB", (width, round(size * (1.4 * len(lines) + 1))), paper)
    for row, line in enumerate(lines):
        for index, letter in enumerate(line):
            x = 1.5 * size + font.getlength(line[:index]) + index * tracking * size
            ImageDraw.Draw(picture).text((round(x), round(size * (0.5 + 1.4 * row))), letter, ink, font)
    slant = (1, shear, -shear * picture.height / 2, 0, 1, 0)
    picture = picture.transform(picture.size, Image.AFFINE, slant, Image.BILINEAR, fillcolor=paper)
    return np.array(picture.rotate(angle, Image.BICUBIC, expand=True, fillcolor=paper))
