"""Image files as upright grey arrays. Circles and masks refer to this upright picture."""

from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from perio_lib.data.records import Flags, Image
from perio_lib.errors import PerioError

MAX_PIXELS = 80_000_000
MIN_SIDE = 32


def read_image(path: str | Path) -> Image:
    """The picture as 8-bit grey, shape (H, W). A file that cannot show an eye raises `PerioError`."""
    image = _read_grey(Path(path))
    if min(image.shape) < MIN_SIDE:
        raise PerioError(f"{path} is too small to hold an eye: {image.shape[1]}x{image.shape[0]} pixels.")
    if np.ptp(image) <= 2:
        raise PerioError(f"{path} is blank.")
    return image


def read_mask(path: str | Path) -> Flags:
    """True where the picture is bright, shape (H, W). It may hold 0 and 1, or 0 and 255."""
    image = _read_grey(Path(path))
    return image > image.max() // 2


def _read_grey(path: Path) -> Image:
    try:
        if not path.stat().st_size:
            raise PerioError(f"{path} is empty.")
        with path.open("rb") as file, PIL.Image.open(file) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            deep = ";16" in str(picture.tile) or picture.format == "PPM"
            PIL.ImageOps.exif_transpose(picture, in_place=True)
            if deep and len(picture.getbands()) > 1:  # Pillow keeps only the top 8 bits of each channel
                colour = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
                return np.array(PIL.Image.fromarray(_eight_bits(np.asarray(colour)[..., ::-1])).convert("L"))
            if picture.mode[0] in "IF":
                return _eight_bits(np.asarray(picture))
            picture.info.pop("transparency", None)
            return np.array(picture.convert("L"))
    except PerioError:
        raise
    except FileNotFoundError:
        raise PerioError(f"{path} is missing.") from None
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
        raise PerioError(f"{path} is past the limit of {MAX_PIXELS:,} pixels. Crop or shrink it.") from None
    except PIL.UnidentifiedImageError:
        raise PerioError(f"{path} is damaged, or in a format that Perio cannot read.") from None
    except Exception as error:  # a damaged file can raise nearly anything in a decoder
        raise PerioError(f"{path} is truncated or unreadable: {error}") from None


def _eight_bits(values: np.ndarray) -> Image:
    """The top 8 of the bits in use: cameras put 10, 12 or 14 bits into 16-bit files."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values * 255 if np.nanmax(values) <= 1 else values).round().astype(np.int64)
    bits = max(8, int(values.max()).bit_length())
    return (values.clip(0) >> (bits + bits % 2 - 8)).astype(np.uint8)
