"""The colours of each theme, by their role in a picture."""

from functools import lru_cache

from roadtag.errors import SettingsError

Rgb = tuple[int, int, int]
# The teams are orange-red and sky-blue, which stay apart in all three kinds of colour blindness.
THEMES = {
    "dark": {
        "paper": "#0f141b",
        "panel": "#1b2430",
        "building": "#1f2935",
        "road": "#4a5a6e",
        "muted": "#9aa8ba",
        "ink": "#f2f5f8",
        "accent": "#fff3a3",
        "red": "#ff7438",
        "blue": "#3fb0ff",
    },
    "light": {
        "paper": "#faf8f4",
        "panel": "#ffffff",
        "building": "#e7e1d6",
        "road": "#b3bcc5",
        "muted": "#626e7b",
        "ink": "#1d2a36",
        "accent": "#2b1d00",
        "red": "#d55e00",
        "blue": "#0072b2",
    },
}
TEAM_COLOURS = "red", "blue"


@lru_cache(maxsize=4096)
def rgb(colour: str, theme: str = "dark") -> Rgb:
    """Return `colour` as bytes. It is a role in `theme`, a CSS name or "#rrggbb".

    Raises:
        SettingsError: The colour is none of these.
    """
    from PIL import ImageColor

    try:
        red, green, blue = ImageColor.getrgb(THEMES[theme].get(colour, colour))[:3]
    except (ValueError, TypeError, AttributeError):
        raise SettingsError(
            f"Unknown colour {colour!r:.80}. Give '#rrggbb', a CSS name, or one of: "
            f"{', '.join(THEMES[theme])}."
        ) from None
    return red, green, blue
