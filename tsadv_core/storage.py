"""Where files live, and how they are written so that a crash leaves no half file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A folder for things that can be fetched or computed again."""
    return _folder(name, is_cache=True)


def data_folder(name: str) -> Path:
    """A folder for the user's own work, which no cache cleaner touches."""
    return _folder(name, is_cache=False)


def _folder(name: str, is_cache: bool) -> Path:
    if home := os.environ.get("TSADV_HOME"):
        root = Path(home).expanduser()
    else:
        import platformdirs  # absent on a bare GPU host, which sets TSADV_HOME

        locate = platformdirs.user_cache_path if is_cache else platformdirs.user_data_path
        root = locate("tsadv", appauthor=False)
    folder = root / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content` (text as UTF-8), whole or not at all."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
