"""Fetching an archive set into the cache."""

import os
from pathlib import Path

from ..errors import InputError
from ..progress import Progress
from ..storage import cache_folder, write_atomically
from . import limits
from .files import File
from .options import ReadOptions
from .reading import read_dataset

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit"
_PATIENCE_SECONDS = 10


def download(name: str, progress: Progress) -> Path:
    """Fetch `name`.zip. It enters the cache only once it has been read as a data set."""
    advice = f"Put {name}.zip in the folder that TSADV_DATA names"
    if os.environ.get("TSADV_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        raise InputError(
            f"{name} is not on this machine, and TSADV_OFFLINE forbids downloads. {advice}."
        )
    url = f"{(os.environ.get('TSADV_ARCHIVE_URL') or ARCHIVE_URL).rstrip('/')}/{name}.zip"
    try:
        content = _fetch(url, f"Downloading {name}", progress)
        read_dataset(name, [File.in_memory(f"{name}.zip", content)], ReadOptions())
    except InputError as error:
        raise InputError(
            f"{name} could not be downloaded from {url}. {error} {advice}, or set "
            "TSADV_ARCHIVE_URL to a mirror."
        ) from None
    path = cache_folder("datasets") / f"{name}.zip"
    write_atomically(path, content)
    return path


def _fetch(url: str, message: str, progress: Progress) -> bytes:
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    progress(0, message)
    content = bytearray()
    try:
        request = Request(url, headers={"User-Agent": "tsadv"})
        with urlopen(request, timeout=_PATIENCE_SECONDS) as response:
            size = int(response.headers.get("Content-Length") or 0)
            while chunk := response.read1(1 << 18):
                content += chunk
                limits.FILE_SIZE.check(max(size, len(content)), "It is too large")
                share = min(len(content) / size, 1) if size else 0
                progress(share, f"{message}: {len(content) / 1e6:.1f} MB")
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"{str(error).strip('<>').removeprefix('urlopen error ')}.") from None
    if len(content) < size:
        raise InputError(f"The connection ended after {len(content):,} of {size:,} bytes.")
    if not content.startswith(b"PK"):
        raise InputError("The server sent something other than a zip, probably a web page.")
    return bytes(content)
