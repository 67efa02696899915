"""How teams behave: information dynamics, field control and contests."""

from roadtag.analysis.information import (
    Measure,
    Series,
    active_information_storage,
    transfer_entropy,
)
from roadtag.analysis.study import Analysis, analyse

__all__ = [
    "Analysis",
    "Measure",
    "Series",
    "active_information_storage",
    "analyse",
    "transfer_entropy",
]
