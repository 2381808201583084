"""Each method's colour, dashes and marker. They depend on its label alone."""

from hashlib import sha256
from typing import Any, NamedTuple

import seaborn

PALETTE: list[str] = seaborn.color_palette("colorblind").as_hex()
BLUE, ORANGE, GREEN, _, PINK, BROWN, _, GREY, _, SKY = PALETTE
BLACK, MAROON, VIOLET = "#000000", "#8c001a", "#5933a6"
SOLID, DASHED, DOTTED, DASH_DOT, LONG_DASH, DASH_DOT_DOT = DASHES = (
    *((), (3, 1.5), (1, 1.2)),
    *((4, 1.2, 1, 1.2), (7, 1.5), (4, 1, 1, 1, 1, 1)),
)
MARKERS = "os^vDPX<>"
# None of the shipped methods has these.
OTHER_COLOURS = (
    *("#e6194b", "#808000", "#008080", "#f032e6", "#000075", "#3c3c3c"),
    *("#9a6324", "#911eb4", "#2f5d1e", "#ff6f61", "#6a8cff"),
)


class LineStyle(NamedTuple):
    color: str
    dashes: tuple[float, ...]
    marker: str


# Methods that share a figure differ in marker, so that it can be read in grey.
LINE_STYLES = {
    label: LineStyle(*style)
    for labels, *style in (
        ("svgg medium svgd droide+svgg", BLUE, SOLID, "o"),
        ("mega droide+mega", ORANGE, DASHED, "s"),
        ("goalgan droide+goalgan", GREEN, DASH_DOT, "^"),
        ("random rig", GREY, DOTTED, "X"),
        ("svgg-no-validity skewfit droide+skewfit", PINK, LONG_DASH, "v"),
        ("only-validity uniform", SKY, DASH_DOT_DOT, "D"),
        ("droide sparse", MAROON, SOLID, "P"),
        ("dense very-easy buffer", GREY, DASHED, ">"),
        ("easy crisp gan team droide+mixture", GREEN, DOTTED, "<"),
        ("hard metropolis droide+switch team-door", VIOLET, DASH_DOT, "D"),
        ("very-hard svgg-door value-disagreement", MAROON, LONG_DASH, "v"),
        ("learning-progress", BROWN, DOTTED, "<"),
        ("uniform-difficulty", PINK, DASH_DOT_DOT, ">"),
        ("rare-failures low-density", VIOLET, DASH_DOT, "P"),
        ("mega+best-learner", BROWN, LONG_DASH, "X"),
        ("best best+progress droide-best", BLACK, SOLID, "*"),
        ("droide-temporal", BROWN, DASHED, ">"),
        # The survey's families, and then their controls.
        ("curious decstr imagine agent57 diayn discern learned-distance", GREEN, SOLID, "D"),
        ("contrastive go-explore hac amigo droide+geodesic", VIOLET, SOLID, "^"),
        ("ngu hiro", PINK, DASH_DOT, "v"),
        ("uniform-modules uniform-configurations no-imagination flat", GREY, DOTTED, "o"),
        ("extrinsic-only random-actions pixel-distance euclidean-distance", GREY, DOTTED, "o"),
    )
    for label in labels.split()
}


def get_line_style(method: str) -> LineStyle:
    """Any other label takes its style from its hash, so it restyles no other method."""
    digest = sha256(method.encode()).digest()
    options = zip((OTHER_COLOURS, DASHES, MARKERS), digest, strict=False)
    hashed: list[Any] = [values[byte % len(values)] for values, byte in options]
    return LINE_STYLES.get(method) or LineStyle(*hashed)


def get_line_options(method: str) -> dict[str, Any]:
    """Return keywords for `Axes.plot`. Each method's markers start at an offset of their own."""
    offset = 0.02 * (sha256(method.encode()).digest()[-1] % 10)
    return get_line_style(method)._asdict() | {"markevery": (offset, 0.2)}
