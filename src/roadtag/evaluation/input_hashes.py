"""Hashes of what a game depends on besides its settings. A run resumes only if they match."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from roadtag.engine.jit import SOURCE_HASH
from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError
from roadtag.evaluation.private_paths import relative
from roadtag.files import source_digest
from roadtag.maps import RoadMap
from roadtag.usercode.dependencies import file_digest

CODE_HASH = SOURCE_HASH[:8] + source_digest("evaluation", "usercode", "maps")[:8]
"""A hash of the parts of roadtag that decide a game's result."""
Files = dict[str, list[str]]
"""For each file that users' code read, its hash. It is a list, as two files may have one name."""


def deciding_digest(scenarios: Collection[Scenario]) -> str:
    """Name the digest of a map that covers all that can change games of these scenarios."""
    if any(scenario.units for scenario in scenarios):
        return "digest_of_everything"
    return "digest_with_buildings" if any(each.sight_range() for each in scenarios) else "digest"


def map_hashes(maps: Mapping[str, RoadMap], digest: str) -> dict[str, dict[str, str]]:
    """Hash what a map's own `digest` leaves out: the roads' lengths, and what `digest` covers."""
    lengths = {name: hashlib.sha256(city.lengths.data).hexdigest() for name, city in maps.items()}
    covered = {"digest_with_buildings": "buildings", "digest_of_everything": "roads and buildings"}
    more = {name: getattr(city, digest) for name, city in maps.items()}
    return {"road lengths": lengths} | ({covered[digest]: more} if digest in covered else {})


def read_at_import(spec: EnvSpec) -> dict[str, str]:
    """Return the hash of each file that a user's game and parts read while they were loaded."""
    origins = filter(None, (type(part).origin for part in spec.parts))
    return {name: digest for origin in origins for name, digest in origin.files.items()}


def merge_files(known: Files, read: Iterable[Mapping[str, str]]) -> Files:
    """Add the files in `read` to those `known`. Paths become relative, since results are shared."""
    files = dict(known)
    for path, digest in {item for each in read for item in each.items()}:
        name = relative(path)
        files[name] = sorted({*files.get(name, ()), digest})
    return dict(sorted(files.items()))


def require_same_files(folder: Path, stored: Files, read: Iterable[Mapping[str, str]] = ()) -> None:
    """Raise `SettingsError` if a stored file now differs: on disk, or as it was just read."""
    on_disk = {name: [d] for name in stored if (d := file_digest(Path(name).expanduser()))}
    now = merge_files(on_disk, read)
    if changed := [name for name in stored if not set(now.get(name, ())) <= set(stored[name])]:
        raise SettingsError(
            f"{folder} holds a run that read {', '.join(changed):.500}, which has changed since. "
            "Put it back to go on with that run, or give another folder with --out."
        )


def changed_game_error(folder: Path, game: str, then: object, now: object) -> SettingsError:
    """Return the error for a stored game that gives another result when it is played again."""
    return SettingsError(
        f"{folder} holds a run whose games now go otherwise: {game} gave {then}, and now gives "
        f"{now}. Something that it depends on has changed, such as a data file or an installed "
        "package, or a policy draws randomness that no seed controls, which `roadtag check` "
        "finds. Give another folder with --out."
    )
