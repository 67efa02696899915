"""How a source becomes a map."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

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
