"""Cut a text into words, in any script, or into character shingles."""

import unicodedata

_IDEOGRAPHIC = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC")
_UNSPACED = ("THAI", "LAO ", "KHMER", "MYANMAR")


class _Spacing(dict[int, str]):
    """A table for str.translate that puts spaces between words, filled in as characters are met."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if (category == "Cf" and character != "\N{ZERO WIDTH SPACE}") or name.startswith("VARIATION"):
            spaced = ""
        elif category == "So" or (category[0] == "L" and name.startswith(_IDEOGRAPHIC)):
            spaced = f" {character} "
        elif category[0] == "L" and name.startswith(_UNSPACED):
            spaced = f" {character}"  # The marks that follow stay with their letter.
        else:
            spaced = character if category[0] in "LMN" else " "
        self[point] = spaced
        return spaced


_SPACING = _Spacing()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    """Runs of letters, marks and digits. An emoji is a word, as is a letter of a script without spaces."""
    return _folded(text).translate(_SPACING).split()


def shingles_of(text: str, size: int) -> list[str]:
    """Every run of `size` characters. A shorter text is one shingle."""
    text = " ".join(_folded(text).split())
    return [text[start : start + size] for start in range(max(len(text) - size, 0) + 1)] if text else []
