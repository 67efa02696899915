"""How a source becomes a map."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from roadtag.errors import MapError
from roadtag.settings import Finite, Settings

Network = Literal["drive", "walk", "bike", "all"]
Longitude = Annotated[Finite, Field(ge=-180, le=180)]
Latitude = Annotated[Finite, Field(ge=-90, le=90)]


class MapSettings(Settings):
    """The keyword arguments of `load_map`, which documents them."""

    resolution: Annotated[Finite, Field(ge=1)] = 100.0
    tolerance: Annotated[Finite, Field(ge=0)] = 30.0
    bidirectional: bool = True
    network: Network = "drive"
    centre: tuple[Longitude, Latitude] | None = None
    radius: Annotated[Finite, Field(gt=0, le=500_000)] | None = None
    box: tuple[Longitude, Latitude, Longitude, Latitude] | None = None

    @model_validator(mode="after")
    def _crop_is_whole(self) -> Self:
        if (self.centre is None) != (self.radius is None):
            raise ValueError("A round crop needs both centre=(lon, lat) and radius in metres")
        if self.box is not None and self.centre is not None:
            raise ValueError("Crop by box, or by centre and radius, but not by both")
        if self.box is not None and self.box[1] >= self.box[3]:
            raise ValueError(f"box is (west, south, east, north), south first; got {self.box}")
        return self

    @property
    def crops(self) -> bool:
        """Whether only a part of the source is wanted."""
        return self.box is not None or self.centre is not None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were asked for, as opposed to those left at their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}

    def refuse_network(self, name: str) -> None:
        """Raise MapError if a network is chosen, for a source whose roads have no OSM tags."""
        if self.network != "drive":
            raise MapError(
                f"{name} has no OpenStreetMap tags, so network={self.network!r} would change "
                "nothing. Leave that setting out."
            )


def to_header(settings: MapSettings | None) -> dict[str, Any]:
    """The entry that records a map's `built_with` in the JSON header of a file."""
    return {} if settings is None else {"built_with": settings.model_dump(mode="json")}


def from_header(header: dict[str, Any]) -> MapSettings | None:
    """Read that entry, which a file need not have."""
    return MapSettings.parse(header["built_with"]) if "built_with" in header else None
