"""A result, as the bytes of an image file."""

import io
from pathlib import Path
from typing import Any

from .._input.arguments import Argument, SkipMode, read
from .._interop import Axis
from .compare import Agreement, Pairing
from .errors import CommandError, UsageError, about, require

# Those of matplotlib's formats that need no other program.
_FORMATS = "png", "pdf", "svg", "eps", "jpg", "jpeg", "tif", "tiff", "webp"
_INCHES, _DOTS_PER_INCH = (7.2, 5.6), 150


def check_format(path: Path) -> None:
    """Raise unless a picture can be drawn in the format that `path` names."""
    if _format(path) not in _FORMATS:
        raise UsageError(f"{path}: a plot's name must end in one of .{', .'.join(_FORMATS)}")
    require("matplotlib", "--plot")


def as_picture(result: Pairing | Agreement, path: Path) -> bytes:
    """Draw the similarities of two files, or the stabilities of more."""
    from matplotlib.figure import Figure

    # Without pyplot, no window system is ever looked for.
    figure, image = Figure(_INCHES, _DOTS_PER_INCH, layout="constrained"), io.BytesIO()
    with about(path):
        if isinstance(result, Pairing):
            _draw_pairing(result, figure.add_subplot())
        else:
            _draw_agreement(result, figure.add_subplot())
        try:
            figure.savefig(image, format=_format(path))
        except (RuntimeError, ValueError) as error:
            raise CommandError(f"cannot be drawn: {error}") from error
    return image.getvalue()


def _format(path: Path) -> str:
    return path.suffix[1:].lower()


def _draw_pairing(result: Pairing, ax: Any) -> None:
    from ..plot import similarity

    skip_mode = result.match.skip_mode
    a, b = (_named(one.modes, one.identifiers(), skip_mode) for one in result.inputs)
    similarity(a, b, ax=ax, match=result.match)


def _draw_agreement(result: Agreement, ax: Any) -> None:
    from ..plot import stability

    mean, names = result.consensus.mean, [component.name for component in result.components]
    modes = mean if isinstance(mean, list) else [mean]
    stability(result.consensus._replace(mean=_named(modes, names)), ax=ax)


def _named(modes: list[Any], names: Any, skip_mode: SkipMode = None) -> Argument:
    """Return a matrix or a CP model whose components have these names."""
    read_once = read(modes if len(modes) > 1 else modes[0], "a file", skip_mode)
    read_once.modes[0].axes[1] = Axis(names)
    return read_once
