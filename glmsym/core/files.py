"""Reading users' text and writing results without losing anything."""

import hashlib
import locale
import os
import re
import shutil
import tempfile
from pathlib import Path

from glmsym.core.errors import GlmsymError

# Each format's way to hold a line that its readers ignore.
_COMMENTS = {
    ".py": "# {}\n",
    ".txt": "{}\n",
    ".tex": "% {}\n",
    ".pdf": "% {}\n",
    ".md": "<!-- {} -->\n",
    ".html": "<!-- {} -->\n",
    ".svg": "<!-- {} -->\n",
    ".png": "{}\n",
}
# What editors and spreadsheets save. With every encoding allowed, one accented word can pass for a rare one.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "gb18030", "cp949"]
_ENCODINGS += ["cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
# Western words are plausible in these too (Genève as Genčve), so each counts only where it is the system's own.
_ENCODINGS += {"cp1250", "cp1257", "cp1258", "cp874", "cp950"} & {locale.getencoding()}
_SEAL = re.compile(rb"[^\n]*Written by glmsym, checksum ([0-9a-f]{16})[^\n]*\n\Z")


def encoding_of(data: bytes) -> str | None:
    """None if the bytes are not text."""
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]


def decode(data: bytes, name: str, given: str | None = None) -> str:
    """Text in whichever encoding it was saved, with its line endings as they are."""
    encoding = given or encoding_of(data)
    if encoding is None:
        raise GlmsymError(f"{name} is not a text file")
    try:
        return data.decode(encoding, errors="strict" if given else "replace")
    except LookupError:
        raise GlmsymError(f"unknown encoding {encoding!r}; write it like cp1250 or utf-8") from None
    except UnicodeDecodeError as error:
        raise GlmsymError(f"{name} is not {encoding} text: byte {error.start + 1:,} does not fit") from None


def read_text(path: Path, *, limit: int, encoding: str | None = None) -> str:
    """A file's text; `limit` is the most bytes accepted."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise GlmsymError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(data)) > limit:
        raise GlmsymError(f"{path} is larger than the limit of {limit:,} bytes")
    return decode(data, str(path), encoding)


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part of it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".glmsym-") as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(content)
            if path.exists():
                shutil.copymode(path, draft)
            os.replace(draft, path)
    except OSError as error:
        raise GlmsymError(f"cannot write {path}: {error.strerror}") from None


def sealed(content: bytes, suffix: str) -> bytes:
    """`content` with a last line by which an unedited file of ours can be told from any other."""
    if suffix.lower() not in (*_COMMENTS, ".json"):
        return content
    content += b"" if content.endswith(b"\n") else b"\n"
    if suffix.lower() == ".json":
        return content + _blank_seal(content)
    return content + _COMMENTS[suffix.lower()].format(f"Written by glmsym, checksum {_checksum(content)}").encode()


def write_output(path: Path, content: str | bytes, *, force: bool = False) -> None:
    """Write what `-o` names, unless that would destroy somebody's work."""
    data = sealed(content.encode() if isinstance(content, str) else content, path.suffix)
    try:
        if path.exists() and not path.is_file():
            raise GlmsymError(f"cannot write {path}: it is not a regular file")
        old = path.read_bytes() if path.exists() and not force else b""
    except OSError as error:
        raise GlmsymError(f"cannot write {path}: {error.strerror}") from None
    if old not in (b"", data) and not is_sealed(old):
        raise GlmsymError(f"{path} was not written by glmsym, or was edited since; pass --force to overwrite it")
    write_atomically(path.resolve(), data)


def is_sealed(content: bytes) -> bool:
    """Whether this is a file of ours, just as it was written."""
    last_line = content.rfind(b"\n", 0, -1) + 1
    body, seal = content[:last_line], _SEAL.match(content, last_line)
    return seal[1].decode() == _checksum(body) if seal else content[last_line:] == _blank_seal(body)


def _blank_seal(content: bytes) -> bytes:
    """JSON has no comments, so there the checksum's bits are spelt in spaces and tabs."""
    return f"{int(_checksum(content), 16):064b}\n".replace("0", " ").replace("1", "\t").encode()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
