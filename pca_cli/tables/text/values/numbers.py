"""Cells as numbers: bare ones straight through Arrow's parser, dressed ones checked and undressed first."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays

MISSING = ("", *r"na n/a #n/a <na> nan -nan null none \N ? . .. … : - -- --- – — ***".lower().split())
TEXT, MISWRITTEN = np.inf, -np.inf  # what `read` gives for text, and for a number that it will not guess at

# The patterns are for a decimal point, and suit both Python's re and Arrow's RE2.
_SIGN, _GAP = "[-+−–]?", "[ \xa0\u202f]?"
_MONEY = r"(?:(?:US|NZ|HK|[ACRS])?\$|[€£¥￥₹₽₩₺₪₫฿₴₦₱¢])"
_GROUPED = (
    r"[1-9][0-9]{0,2}(?:,[0-9]{3})+"
    r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    "|[1-9][0-9]{0,2}(?:[ '’\xa0\u202f\u2009][0-9]{3})+"
)
_DIGITS = rf"(?:(?:[0-9]+|{_GROUPED})(?:\.[0-9]*)?|\.[0-9]+)(?:(?:[eE][-+−]?|D[-+])[0-9]+)?"
_BEFORE, _AFTER = rf"{_SIGN}(?:{_MONEY}{_GAP})?", rf"(?:{_GAP}(?:%|{_MONEY}))?"
_DEBT = rf"{_MONEY}{_GAP}\({_DIGITS}\)|\({_MONEY}{_GAP}{_DIGITS}\)"
NUMBER = rf"^(?:{_BEFORE}{_DIGITS}{_AFTER}|{_MONEY}{_GAP}{_SIGN}{_DIGITS}|{_DEBT})$"
_BARE = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_UNDECIDED = r"^[^0-9.]*[0-9]{1,3},[0-9]{3}[^0-9.,]*$"
# With the other decimal mark, or in brackets or before a minus, which may mean a loss, an error or a footnote.
_OTHER_MARK = rf"{_BEFORE}[0-9]*(?:[., ][0-9]{{3}})*,[0-9]+(?:[eE][-+]?[0-9]+)?{_AFTER}"
_PASTED = rf"[\[({{]+ *{_SIGN}{_DIGITS}|{_SIGN}{_DIGITS} *[\])}};,]+"  # from a matrix in some program's syntax
_NUMBER_LIKE = rf"^(?:{_OTHER_MARK}|\({_DIGITS}%?\)|[0-9,]+\.[0-9]+-|{_PASTED})$"
# A number with a bound before it, or a flag or unit after it. Ordinals, dates and times are text.
_FLAG = r"[*#†‡+]+|(?: ?\([a-z*]{1,3}\))+|(?:\[[0-9a-z]{1,3}\])+"
_UNIT = r"[A-Za-zµμ°º‰Ω][A-Za-zµμ°/%·²³.]{0,11}(?:\^?[23])?"
_UNSEEN = "[\u200b-\u200f\u202a-\u202e]"  # as text copied from a page has
_BOUND = f"[<>≤≥~≈]=?|=\"|'|{_UNSEEN}"  # or what keeps a spreadsheet from taking it for a number
MARKED = rf'^(?:{_BOUND})?{_GAP}(?P<number>{_BEFORE}{_DIGITS}%?)(?P<suffix>{_GAP}(?:{_FLAG}|{_UNIT}|{_UNSEEN}|")?)$'
_NO_UNIT = r"(?i)[0-9] ?(?:st|nd|rd|th|[ap]m|[a-z][23]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\.?$"
_AREA = r"[ 0-9][cdkm]?m[23]$"
_FLAGGED_GAP = r"^: ?[a-z]{1,3}$"
SCALAR = r"np\.(?:float|int)[0-9]+\("  # as NumPy 2 spells the items of a list
VECTOR = rf"^[\[{{]\s*(?:{SCALAR})?(?:{_BARE[1:-1]}|nan)\)?[\s,]+(?:[-+.0-9]|nan|{SCALAR})"  # how one begins
MULTIPLIERS = {"K": 3, "M": 6, "B": 9}
_SWAP = str.maketrans(".,", ",.")
_with_point = re.compile(NUMBER).match


@dataclass(frozen=True, eq=False)
class Notation:
    """With no `decimal`, a point is taken for one, but 1,234 could be either and is refused."""

    decimal: str | None
    na: tuple[str, ...] = ()
    marks: bool = False  # a number with a mark or a unit is read, not refused

    @cached_property
    def missing(self) -> frozenset[str]:
        return frozenset((*MISSING, *(text.strip().lower() for text in self.na)))

    @cached_property
    def spellings(self) -> list[str]:
        """The usual ways to write those, for a reader that minds the case."""
        return sorted({"NaN", *(spell(text) for text in self.missing for spell in (str.lower, str.upper, str.title))})

    @cached_property
    def sentinels(self) -> np.ndarray:
        """The numbers that stand for a gap. They may be given with either decimal mark."""
        texts = [text.replace(",", ".") if self.decimal == "," else text for text in self.na]
        values = _dressed(arrays.strings(texts), Notation(".")) if texts else np.empty(0)
        return values[np.isfinite(values)]

    def blanked(self, values: np.ndarray) -> np.ndarray:
        """With gaps for the sentinels, which are compared at the values' own precision."""
        sentinels = self.sentinels.astype(values.dtype)
        return np.where(np.isin(values, sentinels), np.nan, values) if len(sentinels) else values

    def is_bare(self, cell: str) -> bool:
        return cell.lower() in self.missing or bool(re.match(_BARE, cell.replace(self.decimal or ".", ".")))

    def kind(self, cell: str) -> str:
        """For a stripped cell: "-" if missing, "n" if a number with either decimal mark, else "t"."""
        if _with_point(cell) or _with_point(cell.translate(_SWAP)) or re.match(VECTOR, cell):
            return "n"
        return "-" if cell.lower() in self.missing or re.match(_FLAGGED_GAP, cell) else "t"


def read(texts: pa.Array, notation: Notation, wanted: np.ndarray | np.bool = np.True_) -> np.ndarray:
    """Floats for strings: NaN for a gap, else TEXT or MISWRITTEN if not a number. Any value if not `wanted`."""
    offsets, codes = arrays.layout(texts)
    probe = np.arange(0, len(texts), len(texts) // 61 + 1)
    if (codes.take([offsets[probe], offsets[probe + 1] - 1], mode="clip") == ord(" ")).any():
        offsets, codes = arrays.layout(texts := pc.ascii_trim_whitespace(texts))
    pointed = _swapped(texts) if notation.decimal == "," else texts
    # A cell that ends in a digit is nearly always a bare number. A failure is slow, so a few are tried first.
    bare = (codes.take(offsets[1:] - 1, mode="clip") - ord("0") < 10) & (offsets[1:] > offsets[:-1]) & wanted
    try:
        _cast(arrays.take(pointed, probe), bare[probe])
        values = _cast(pointed, bare)
    except pa.ArrowInvalid:
        values = _cast(pointed, bare := arrays.matches(pointed, _BARE) & wanted)
    if len(others := np.flatnonzero(bare ^ wanted)):
        values[others] = _dressed(arrays.take(texts, others), notation)
    return notation.blanked(values)


def marks_of(texts: pa.Array, notation: Notation) -> tuple[np.ndarray, pa.StructArray]:
    """Which of the strings are marked numbers, and for each of those its `number` and the `suffix` after it."""
    texts = pc.utf8_trim_whitespace(texts)
    texts = _swapped(texts) if notation.decimal == "," else texts
    unlike = arrays.matches(texts, NUMBER) | (arrays.matches(texts, _NO_UNIT) & ~arrays.matches(texts, _AREA))
    marked = np.flatnonzero(arrays.matches(texts, MARKED) & ~unlike)
    return marked, pc.extract_regex(arrays.take(texts, marked), MARKED)


def readings(cell: str) -> tuple[bool, bool]:
    """Whether it is a number with a decimal point, and with a decimal comma."""
    return bool(_with_point(cell)), bool(_with_point(cell.translate(_SWAP)))


def _cast(texts: pa.Array, wanted: np.ndarray) -> np.ndarray:
    """The others get any value."""
    texts = texts if wanted.all() else arrays.from_layout(*arrays.layout(texts), wanted)
    values = arrays.to_numpy(texts.cast(pa.float64()), np.float64)
    return values if values.flags.writeable else values.copy()


def _swapped(texts: pa.Array) -> pa.Array:
    return arrays.swapped(texts, ".", ",")


def _dressed(texts: pa.Array, notation: Notation) -> np.ndarray:
    values = np.full(len(texts), np.nan)
    texts = pc.utf8_trim_whitespace(texts)
    missing = pc.is_in(pc.utf8_lower(texts), value_set=arrays.strings(sorted(notation.missing)))
    places = np.flatnonzero(~arrays.to_numpy(missing, bool))
    if not len(places):
        return values
    texts = arrays.take(texts, places)
    written, texts = texts, _swapped(texts) if notation.decimal == "," else texts
    good = arrays.matches(texts, NUMBER)
    if not good.all():
        rest = np.flatnonzero(~good)
        values[places[rest]] = _irregular(arrays.take(written, rest), arrays.take(texts, rest), notation)
    digits = arrays.take(texts, np.flatnonzero(good))
    for mark in set(bytes(arrays.joined(digits)).translate(None, b"0123456789.eE+-").decode()):
        digits = pc.replace_substring(digits, mark, "-" if mark in "−–(" else "e" * (mark == "D"))
    values[places[good]] = arrays.to_numpy(digits.cast(pa.float64()), np.float64)
    if notation.decimal is None:
        values[places[good & arrays.matches(texts, _UNDECIDED)]] = MISWRITTEN
    return values


def _irregular(written: pa.Array, pointed: pa.Array, notation: Notation) -> np.ndarray:
    values = np.where(arrays.matches(pointed, _NUMBER_LIKE), MISWRITTEN, TEXT)
    values[arrays.matches(pointed, _FLAGGED_GAP)] = np.nan
    marked, parts = marks_of(written, notation)
    values[marked] = MISWRITTEN
    if notation.marks and len(marked):
        numbers = _dressed(parts.field("number"), Notation(notation.decimal and "."))
        for letter, power in MULTIPLIERS.items():
            big = arrays.matches(parts.field("suffix"), f"^{letter}$") & np.isfinite(numbers)
            numbers[big] = [float(f"{number * 10**power:.15g}") for number in numbers[big].tolist()]
        values[marked] = numbers
    return values
