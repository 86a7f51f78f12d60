"""Cut a text into words, in any script, or into character shingles."""

import unicodedata

_IDEOGRAPHIC = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC")
_UNSPACED = ("THAI", "LAO ", "KHMER", "MYANMAR")


class _SpacingTable(dict[int, str]):
    """A table for str.translate that puts spaces between words, filled in as characters are met."""

    def __missing__(self, code_point: int) -> str:
        self[code_point] = spaced = _spaced(chr(code_point))
        return spaced


def _spaced(character: str) -> str:
    """A character with the spaces that part it from its neighbours, by its Unicode category and name."""
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    is_letter = category.startswith("L")
    is_invisible = category == "Cf" and character != "\N{ZERO WIDTH SPACE}"

    if is_invisible or name.startswith("VARIATION"):
        return ""
    if category == "So" or (is_letter and name.startswith(_IDEOGRAPHIC)):
        return f" {character} "
    if is_letter and name.startswith(_UNSPACED):
        return f" {character}"  # The marks that follow stay with their letter.
    is_in_word = category.startswith(("L", "M", "N"))  # A letter, a mark or a number.
    return character if is_in_word else " "


_SPACING = _SpacingTable()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    """Runs of letters, marks and digits. An emoji is a word, as is a letter of a script without spaces."""
    return _folded(text).translate(_SPACING).split()


def shingles_of(text: str, size: int) -> list[str]:
    """Every run of `size` characters. A shorter text is one shingle."""
    text = " ".join(_folded(text).split())
    if not text:
        return []
    last_start = max(len(text) - size, 0)
    return [text[start : start + size] for start in range(last_start + 1)]
