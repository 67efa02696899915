"""The real maps that ship with roadtag. scripts/build_bundled_maps.py makes their files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

DEFAULT_MAP = "la-serena"

BUNDLED = {
    "la-serena": "Central La Serena, Chile: a colonial grid and its suburbs",
    "las-companias": "Las Compañías, La Serena: dense small blocks north of the river",
    "coquimbo": "Coquimbo, Chile: a hilly port on a peninsula",
    "tierras-blancas": "Tierras Blancas, Coquimbo: estates joined by a few main roads",
    "la-florida": "South-east La Serena: branching hillside streets",
    "nauru": "The island of Nauru: a coastal ring with few ways across",
    "helsinki": "Central Helsinki, Finland: small, with buildings",
    "kotka": "A suburb of Kotka, Finland: small, with buildings",
}

SPLIT = {
    "train": (
        *("la-serena", "las-companias", "coquimbo", "tierras-blancas", "nauru"),
        *("grid:20", "grid:36", *(f"city:{seed}" for seed in range(12))),
    ),
    "test": ("la-florida", "kotka", "helsinki", "city:100", "city:101", "city:102"),
}
"""The standard sets of maps. No shipped network has trained on `test`. They never change."""


def expanded(sources: Sequence[Any]) -> tuple[Any, ...]:
    """The sources, with the maps of a set in place of its name."""
    sets = (SPLIT.get(each, (each,)) if isinstance(each, str) else (each,) for each in sources)
    return tuple(source for each in sets for source in each)


def bundled_path(name: str) -> Path:
    """The OSM file of a bundled map."""
    return Path(__file__).parent / "data" / f"{name}.osm.pbf"
