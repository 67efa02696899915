"""The real maps that ship with roadtag. scripts/build_bundled_maps.py makes their files."""

from pathlib import Path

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


def bundled_path(name: str) -> Path:
    """The OSM file of a bundled map."""
    return Path(__file__).parent / "data" / f"{name}.osm.pbf"
