"""Fonts for names that Matplotlib's own cannot draw, such as Chinese and Japanese ones."""

import logging

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

logger = logging.getLogger(__name__)


def cover_every_character(figure: Figure) -> bool:
    """Let the figure's texts fall back on the installed fonts that have their characters.

    Returns whether any was needed.
    """
    for axes in figure.axes:  # a tick has no text until it is asked for
        axes.get_xticklabels(), axes.get_yticklabels()
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text().replace("\n", "")}
    missing = _lacking(font_manager.findfont("sans\\-serif"), characters)
    families = ["sans-serif"]
    # Listed anew, since Matplotlib's list misses whatever was installed after its first use.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        if missing and (still := _lacking(path, missing)) != missing:
            font_manager.fontManager.addfont(path)
            families.append(FT2Font(path).family_name)
            missing = still
    for text in texts:
        text.set_fontfamily(families)
    if missing:
        logger.warning(
            "No installed font has %s, so PNG and PDF figures show boxes for them; the page does "
            "not. Install one, such as Noto Sans CJK.",
            "".join(sorted(missing)),
        )
    return len(families) > 1


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "Sans" not in path, "Regular" not in path, path


def _lacking(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # one that FreeType cannot scale, or a broken link
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}
