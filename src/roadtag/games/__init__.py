"""The games. Each folder holds one, and offers its `SCENARIO`, `PRESETS` and scripted `POLICIES`.

This file is their registration: no other names them, but as a default.
"""

from typing import Literal

from roadtag.games import ctf, forage, navigate, siege

GAMES = ctf, siege, navigate, forage
PresetName = Literal[
    "ctf", "ctf-open", "ctf-mixed", "tutorial", "siege", "siege-sight", "navigate", "forage"
]
"""Written out, so that an editor can offer them."""
