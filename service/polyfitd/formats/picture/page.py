"""Text and panels of data, stacked down a page, and the page as bytes.

A panel stands in for matplotlib's Axes, whose ticks take longer to build than all the rest takes to draw.
Lengths are in inches, and y counts up from the top edge, so it is negative.
"""

import io
import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.transforms import Affine2D, Bbox, BboxTransform, TransformedBbox
from numpy.typing import ArrayLike

from polyfitd.formats.picture.equation import NO_BREAK
from polyfitd.formats.picture.ticks import Range, Ticks, log_ticks, number_ticks
from polyfitd.numerics.arrays import Array

_WIDTH, _LEFT, _RIGHT_MARGIN = 9.0, 1.15, 0.3
_NARROW = 6.0  # below this, text and the upper rows of a legend use the left margin too
_DOTS_PER_INCH = 110
_OFF_THE_PAGE = -400.0  # below the logarithm of any float64
_INK, _GRID = "#222222", "#e8e8e8"


class Page:
    def __init__(self, pixels: int | None) -> None:
        self.width = pixels / _DOTS_PER_INCH if pixels else _WIDTH
        self.is_narrow, self.right = self.width < _NARROW, self.width - _RIGHT_MARGIN
        self.text_left = 0.2 if self.is_narrow else _LEFT
        self.figure = Figure(dpi=_DOTS_PER_INCH)
        self._to_bottom = Affine2D()  # set once the height is known
        self.inches = self._to_bottom + self.figure.dpi_scale_trans
        self.cursor = -0.15

    def skip(self, height: float) -> None:
        self.cursor -= height

    def room_for(self, count: int) -> int:
        """`count` ticks on a page of the default width, as so many on this one."""
        return max(4, round(count * (self.right - _LEFT) / (_WIDTH - _RIGHT_MARGIN - _LEFT)))

    def write(self, paragraphs: Iterable[str], size: float, colour: str = _INK, indent: str = "    ") -> None:
        letters = int(120 * (self.right - self.text_left) / size)
        for paragraph in paragraphs:
            for line in textwrap.wrap(paragraph, letters, subsequent_indent=indent, break_on_hyphens=False):
                self.skip(size / 52)
                self.text(self.text_left, self.cursor, line.replace(NO_BREAK, " "), size=size, color=colour)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        if text:
            self.figure.text(x, y, text, transform=self.inches, **{"color": _INK, **style})

    def rules(self, segments: list[tuple[float, float, float, float]], colour: str, layer: float) -> None:
        """Each segment is x0, x1, y0, y1."""
        x0, x1, y0, y1 = np.reshape(segments, (-1, 4)).T
        line = Line2D(joined(x0, x1), joined(y0, y1), color=colour, lw=0.8, zorder=layer, snap=True)
        line.set_transform(self.inches)
        self.figure.add_artist(line)

    def encode(self, image_format: str) -> bytes:
        height = math.ceil(10 * (0.15 - self.cursor)) / 10
        self.figure.set_size_inches(self.width, height)
        self._to_bottom.translate(0, height)
        image = io.BytesIO()
        if image_format == "svg":
            self.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        else:
            self.figure.savefig(image, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 2})
        return image.getvalue()


class Panel:
    """Takes the next `height` of the page. Draw on it in the data's units, then call `finish`."""

    def __init__(self, page: Page, height: float, y_name: str, is_log_x: bool = False, is_log_y: bool = False) -> None:
        self._page, self._y_name, self.is_log_x, self.is_log_y = page, y_name, is_log_x, is_log_y
        self._box = Bbox.from_extents(_LEFT, page.cursor - height, page.right, page.cursor)
        self._artists: list[Artist] = []
        self._heights: list[Array] = []
        page.skip(height)

    def plot(self, x: ArrayLike, y: ArrayLike, *, in_view: bool = True, **style: Any) -> None:
        """A line or markers. The y axis grows to hold them, unless `in_view` is false."""
        self._artists.append(Line2D(placed(x, self.is_log_x), heights := placed(y, self.is_log_y), **style))
        if in_view:
            self._heights.append(heights)

    def band(self, x: Array, low: Array, high: Array, **style: Any) -> None:
        is_known = np.isfinite(low) & np.isfinite(high)
        x, low, high = x[is_known], low[is_known], high[is_known]
        heights = placed(np.append(low, high[::-1]), self.is_log_y)
        corners = np.column_stack((placed(np.append(x, x[::-1]), self.is_log_x), heights))
        self._artists.append(Polygon(corners, linewidth=0, **style))
        self._heights.append(heights)

    def finish(self, x_limits: Range, x_ticks: Ticks, x_name: str | None = None) -> None:
        """Only a panel with an `x_name` labels its x ticks, below it. The limits and ticks are as `placed`."""
        page, box, most = self._page, self._box, 8 if self._box.height > 2 else 4
        y_limits = padded_range([y[y > _OFF_THE_PAGE] if self.is_log_y else y for y in self._heights])
        y_ticks = (log_ticks if self.is_log_y else number_ticks)(y_limits, most)
        view = Bbox(np.column_stack((x_limits, y_limits)))
        to_page, clip = BboxTransform(view, box) + page.inches, TransformedBbox(box, page.inches)
        for artist in self._artists:
            artist.set_transform(to_page)
            artist.set_clip_box(clip)
            page.figure.add_artist(artist)

        across = box.x0 + (x_ticks.places - view.x0) / view.width * box.width
        up = box.y0 + (y_ticks.places - view.y0) / view.height * box.height
        page.rules([(x, x, box.y0, box.y1) for x in across] + [(box.x0, box.x1, y, y) for y in up], _GRID, 0)
        frame = [(box.x0, box.x1, box.y0, box.y0), (box.x0, box.x0, box.y0, box.y1)]
        frame += [(x, x, box.y0, box.y0 - 0.05) for x in across] + [(box.x0 - 0.05, box.x0, y, y) for y in up]
        page.rules(frame, _INK, 2.5)

        for y, label in zip(up, y_ticks.labels, strict=True):
            page.text(box.x0 - 0.1, y - 0.05, label, ha="right")
        page.text(box.x0, box.y1 + 0.04, y_ticks.offset, size=9)
        page.text(0.35, box.y0 + box.height / 2, self._y_name, ha="center", rotation=90, rotation_mode="anchor")
        if x_name is not None:
            for x, label in zip(across, x_ticks.labels, strict=True):
                page.text(x, box.y0 - 0.22, label, ha="center")
            page.text(box.x0 + box.width / 2, box.y0 - 0.45, x_name, ha="center")
            page.text(box.x1, box.y0 - 0.45 - 0.16 * page.is_narrow, x_ticks.offset, ha="right", size=9)

    def legend(self) -> None:
        """Above the panel, from the right. A second row, above the first, takes what does not fit."""
        x, y = self._box.x1, self._box.y1 + 0.14
        for artist in reversed(self._artists):
            if not (label := str(artist.get_label())):
                continue
            width = 0.5 + 0.07 * len(label)  # near enough; measuring text takes as long as drawing it
            is_first_row = y < self._box.y1 + 0.2  # where the y axis may have its offset
            if x - width < (self._box.x0 + 1 if is_first_row else self._page.text_left):
                x, y = self._box.x1, y + 0.2
            x -= width
            key: Artist
            if isinstance(artist, Line2D):
                key = Line2D([x + 0.1, x + 0.24, x + 0.38], [y, y, y], markevery=[1])
            else:
                key = Rectangle((x + 0.1, y - 0.045), 0.28, 0.09)
            key.update_from(artist)
            key.set_transform(self._page.inches)
            key.set_clip_on(False)
            self._page.figure.add_artist(key)
            self._page.text(x + 0.44, y - 0.045, label, size=9)


def placed(values: ArrayLike, is_log: bool) -> Array:
    """Where values go along an axis."""
    numbers = np.asarray(values, float)
    if not is_log:
        return numbers
    logs: Array = np.log10(numbers, out=np.full_like(numbers, _OFF_THE_PAGE), where=~(numbers <= 0))
    return logs


def joined(starts: ArrayLike, ends: ArrayLike) -> Array:
    """One coordinate of many segments, as a single line with gaps."""
    return np.column_stack(np.broadcast_arrays(starts, ends, np.nan)).ravel()


def padded_range(columns: list[Array]) -> Range:
    """Holds every finite value, with a margin, and is never empty."""
    values = np.concatenate([np.empty(0), *columns])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    size = max(-low, high)
    margin = (high - low) / 20 if high - low > 1e-13 * size else size / 20
    if size < 1e-280:  # matplotlib's ticks take anything smaller for zero
        margin = 0.05
    if not math.isfinite(2 * (high - low + margin) + size):
        raise OverflowError
    return low - margin, high + margin
