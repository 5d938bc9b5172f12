"""The figure that every plotting function draws on, its fonts, and its files."""

from functools import cache
from io import BytesIO
from pathlib import Path

from matplotlib import font_manager, get_cachedir, rc_context, rcParams
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterSciNotation

from simfair.storage import atomic, fingerprint

COMMON = frozenset(map(chr, [*range(0x20, 0x180), *range(0x391, 0x3CA), *range(0x2010, 0x2027), 0x2212]))


class Sheet(Figure):
    """A figure that finds fonts for its text, and that a notebook shows without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        if self.get_layout_engine():  # else `export` has fixed the layout, and the fonts with it
            _find_fonts(_texts(self))
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def export(figure: Figure, folder: Path, name: str) -> str:
    """Write NAME.svg and NAME.pdf, with text kept as text and no dates, and return the SVG."""
    folder.mkdir(exist_ok=True)
    svg = folder / f"{name}.svg"
    figure.set_gid(f"simfair-{name}")  # by which a later report knows that it may replace these files
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name, "pdf.fonttype": 42}):
        _lay_out(figure)
        figure.savefig(svg, dpi=200, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        figure.savefig(folder / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
    return svg.read_text("utf-8")


def _lay_out(figure: Figure) -> None:
    """Fix the fonts and the layout. Left to `savefig`, they would cost a whole drawing more for each file."""
    FigureCanvasSVG(figure)
    figure.dpi = 72  # that of both formats
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):  # typesetting 10² is slow
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter(LogFormatter())
    texts = _texts(figure)
    _find_fonts(texts)
    usual = _usual()
    for text in texts:
        font = text.get_fontproperties()
        if (
            COMMON.issuperset(text.get_text().replace("\n", ""))
            and font_manager.findfont(font.copy()) == usual
        ):
            font.set_file(_trimmed(usual))
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def _texts(figure: Figure) -> list[Text]:
    # A tick gets its text only when it is asked for.
    ticks = [label for panel in figure.axes for label in panel.get_xticklabels() + panel.get_yticklabels()]
    return ticks + figure.findobj(Text)


def _find_fonts(texts: list[Text]) -> None:
    for text in texts:
        if not text.get_text().isascii():
            text.set_fontfamily(families(text.get_text()))


@cache
def _trimmed(font: str) -> Path:
    """A copy of the font with only the `COMMON` characters. Embedding from the whole takes a third of a report."""
    path = Path(get_cachedir(), f"simfair-{fingerprint(Path(font).read_bytes(), sorted(COMMON))}.ttf")
    if not path.exists():
        from fontTools import subset

        options = subset.Options(layout_features=[], glyph_names=True, legacy_kern=True, font_number=0)
        options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
        trimmer = subset.Subsetter(options)
        trimmer.populate(text="".join(COMMON))
        with subset.load_font(font, options) as glyphs, atomic(path) as scratch:
            trimmer.subset(glyphs)
            glyphs.save(scratch)
    return path


def families(text: str) -> list[str]:
    """The usual font families, then the installed ones that `text` also needs, as Chinese does."""
    extra = (_family_for(character) for character in text if not _has(_usual(), character))
    return [*rcParams["font.family"], *dict.fromkeys(filter(None, extra))]


def drawable(text: str) -> str:
    r"""`text` with each character that no installed font has spelled out, as in `\u4e2d`, not drawn as a box."""
    return "".join(
        c if _has(_usual(), c) or _family_for(c) else c.encode("unicode_escape").decode() for c in text
    )


def _usual() -> str:
    return font_manager.findfont(font_manager.FontProperties())


def _has(path: str, character: str) -> bool:
    try:
        return font_manager.get_font(path).get_char_index(ord(character)) != 0
    except (OSError, RuntimeError):  # removed since Matplotlib listed it, or a bitmap font
        return False


@cache
def _family_for(character: str) -> str | None:
    return next((name for name, path in _installed() if _has(path, character)), None)


@cache
def _installed() -> list[tuple[str, str]]:
    """Upright families of normal weight, sans-serif first. The "last resort" font has a box for everything."""
    fonts = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    ]
    names = {font.name for font in fonts if "resort" not in font.name.lower()}
    in_order = sorted(
        names, key=lambda name: ("Sans" not in name, "Mono" in name, not name.endswith("SC"), name)
    )
    return [(name, font_manager.findfont(font_manager.FontProperties(family=[name]))) for name in in_order]
