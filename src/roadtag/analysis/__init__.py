"""How teams behave: information dynamics, field control and contests."""

from roadtag.analysis.analysis import Analysis, analyse
from roadtag.analysis.information import (
    Measure,
    Series,
    active_information_storage,
    transfer_entropy,
)

__all__ = [
    "Analysis",
    "Measure",
    "Series",
    "active_information_storage",
    "analyse",
    "transfer_entropy",
]
