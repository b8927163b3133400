"""DOCX, XLSX and PPTX files are ZIP archives."""

import io
import zipfile

from dlos.features.knowledge.reading.errors import UnreadableError

_MAX_UNPACKED_BYTES = 2**30
_MAX_PARTS = 100_000
# Office keeps both its old formats and a file with a password in this container.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_FOLDERS = {"docx": "word/", "xlsx": "xl/", "pptx": "ppt/"}


def check_archive(content: bytes, kind: str) -> None:
    """It unpacks nothing, and no part can later give more than the size that it states."""
    if content.startswith(_COMPOUND_FILE):
        if _ENCRYPTED in content:
            raise UnreadableError("it needs a password; save a copy without one")
        raise UnreadableError(f"it is an old .{kind[:-1]}; save it again as {kind.upper()}")
    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except zipfile.BadZipFile:
        raise UnreadableError(f"it is damaged, or no {kind.upper()}") from None
    if len(parts) > _MAX_PARTS or sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
        raise UnreadableError(f"it unpacks to more than 1 GiB, or {_MAX_PARTS:,} parts")
    if not any(part.filename.startswith(_FOLDERS[kind]) for part in parts):
        raise UnreadableError(f"it is an archive, but no {kind.upper()}")
