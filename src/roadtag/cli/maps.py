"""`roadtag map list | build | show`."""

import re
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Argument, Context, Option, Typer

from roadtag.cli.options import MAPS
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap, load_map
from roadtag.maps.bundled import BUNDLED, DEFAULT_MAP
from roadtag.maps.description import describe_map
from roadtag.maps.raw_roads import OSM_CREDIT
from roadtag.maps.settings import MapSettings
from roadtag.maps.storage import SUFFIX

app = Typer(help="List, build and look at maps.", no_args_is_help=True)


@app.command("list")
def list_maps() -> None:
    """List the maps that need no file and no network."""
    table = Table("Name", "Map", box=None, caption=f"Real maps: {OSM_CREDIT}")
    for name, description in BUNDLED.items():
        table.add_row(name, description + " (default)" * (name == DEFAULT_MAP))
    table.add_row("grid:40x30", "A generated grid of 40 by 30 nodes, 100 m apart")
    table.add_row("city:7", "A generated city, another for each seed")
    Console().print(table)


def _build_or_show(
    context: Context,
    source: Annotated[str | None, Argument(help=f"{MAPS} Omit it to download the crop.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="The file to write.")] = None,
    resolution: Annotated[
        float | None, Option(help="Metres between nodes.", show_default="100")
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="Merge junctions closer than this, in metres.", show_default="30")
    ] = None,
    bidirectional: Annotated[
        bool | None,
        Option(
            "--bidirectional/--one-way", help="Make all streets two-way.", show_default="two-way"
        ),
    ] = None,
    network: Annotated[
        str | None, Option(help="Which roads: drive, walk, bike or all.", show_default="drive")
    ] = None,
    centre: Annotated[str | None, Option(metavar="LON,LAT", help="Crop around this point.")] = None,
    radius: Annotated[float | None, Option(help="The round crop's radius, in metres.")] = None,
    box: Annotated[str | None, Option(metavar="W,S,E,N", help="Crop to this box.")] = None,
) -> None:
    # Each of the map's settings is an option of the same name.
    settings = {key: context.params[key] for key in MapSettings.model_fields}
    settings["centre"] = _numbers("--centre", centre, "LON,LAT")
    settings["box"] = _numbers("--box", box, "W,S,E,N")
    city = load_map(source, **settings)
    if context.info_name == "build":
        city.save(out := out or _unused_name(city, SUFFIX))
    else:
        from roadtag.render.map_picture import draw_map

        draw_map(city, out := out or _unused_name(city, ".png"))
    table = Table(box=None, show_header=False, pad_edge=False)
    for label, figure in {"Map": city.name, **describe_map(city), "Written": str(out)}.items():
        table.add_row(label, Text(figure, overflow="fold"))
    Console().print(table)


app.command("build", help=f"Build a map, and save it as a {SUFFIX} file.")(_build_or_show)
app.command("show", help="Print a map's figures, and draw it as a PNG.")(_build_or_show)


def _numbers(option: str, text: str | None, form: str) -> list[str] | None:
    if text is not None and text.count(",") != form.count(","):
        raise SettingsError(
            f"{option} takes {form} in degrees, with decimal points (got {text!r})."
        )
    return None if text is None else text.split(",")


def _unused_name(city: RoadMap, suffix: str) -> Path:
    """Make up a file name from the map's, numbered so that no file is overwritten."""
    stem = re.sub(r"\W+", "-", city.name).strip("-")[:100] or "map"
    path, copies = Path(stem + suffix), 1
    while path.exists():
        copies += 1
        path = Path(f"{stem}-{copies}{suffix}")
    return path
