"""Carries built models to a machine with no network.

A bundle is a plain tar file: `manifest.json`, then `VERSION/FILE` for each file that it lists. Every path that an
import writes comes from the catalog, never from the bundle.
"""

import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import IO, Annotated, Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from dlos.core.errors import SetupError
from dlos.inference.catalog import PINNED

MANIFEST = "manifest.json"
_FORMAT = 1
_FILES = ("config.json", "model.onnx", "tokenizer.json")
_MAX_MANIFEST_BYTES = 2**16
# Protobuf allows no larger graph.
_MAX_FILE_BYTES = 2**31
_CHUNK_BYTES = 2**20
_AGAIN = "copy it again, or make another with `dlos models export`"

Word = Annotated[str, Field(pattern=r"^[\w.+!-]{1,200}$")]
Outcome = Literal["imported", "replaced", "already there"]


class _File(BaseModel):
    size: Annotated[int, Field(ge=0, le=_MAX_FILE_BYTES)]
    sha256: str


class _Model(BaseModel):
    version: Word
    files: dict[str, _File]


class _Heading(BaseModel):
    """What every later format must keep, so that this release can say whose bundle it is."""

    format: int
    release: Word


class _Manifest(_Heading):
    models: Annotated[dict[Word, _Model], Field(min_length=1)]


class _UnsoundError(Exception):
    """Its message completes "The bundle …"."""


def export_bundle(path: Path, cache: Path, roles: Iterable[str]) -> str:
    """The file appears whole or not at all, and the same models give the same bytes. Returns its SHA-256."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    try:
        models = {role: _described(cache / PINNED[role].version) for role in sorted(roles)}
        manifest = _Manifest(format=_FORMAT, release=version("dlos"), models=models).model_dump_json(indent=2).encode()
        try:
            with draft.open("wb") as file:
                with tarfile.open(fileobj=file, mode="w") as archive:
                    archive.addfile(_member(MANIFEST, len(manifest)), io.BytesIO(manifest))
                    for name, listed in _listed(models.values()).items():
                        with (cache / name).open("rb") as content:
                            archive.addfile(_member(name, listed.size), content)
                _flush(file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        return _sha256(path)
    except OSError as error:
        raise SetupError(f"{path}: cannot be written: {error.strerror}") from None


def import_bundle(path: Path, cache: Path, sha256: str | None = None) -> dict[str, Outcome]:
    """Verifies every file before it puts any model in place. `sha256` is what the whole bundle must hash to."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    draft = cache / "import.draft"
    try:
        with file:
            if not file.seekable():
                raise _UnsoundError("must be a file, not a pipe")
            if sha256 and (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256:
                raise _UnsoundError(f"has the SHA-256 {found}, not the one given; {_AGAIN}")
            file.seek(0)
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "import.lock"):
                # An import that was killed leaves one.
                shutil.rmtree(draft, ignore_errors=True)
                try:
                    models = _unpack(file, draft).models
                    return {role: _place(draft, cache, model) for role, model in models.items()}
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except _UnsoundError as error:
        raise SetupError(f"{path}: {error}. Nothing was imported") from None
    except OSError as error:
        raise SetupError(f"{path}: cannot be imported into {cache} (models.cache): {error.strerror}") from None


def _unpack(file: IO[bytes], draft: Path) -> _Manifest:
    try:
        archive = tarfile.TarFile(fileobj=file)
    except tarfile.TarError:
        raise _UnsoundError("is no bundle of models, which is an uncompressed tar file") from None
    try:
        members = iter(archive)
        manifest = _read_manifest(archive, next(members, None))
        awaited = _listed(manifest.models.values())
        for member in members:
            if not member.isreg() or not (listed := awaited.pop(member.name, None)):
                raise _UnsoundError(f"holds {member.name[:200]!a}, which is no file of its models")
            if member.size != listed.size or _extract(archive, member, draft / member.name) != listed.sha256:
                raise _UnsoundError(f"is damaged: {member.name} does not match its checksum; {_AGAIN}")
    except tarfile.TarError as error:
        raise _UnsoundError(f"is cut short or damaged ({error}); {_AGAIN}") from None
    if awaited:
        raise _UnsoundError(f"is cut short or damaged: it lacks {min(awaited)}; {_AGAIN}")
    return manifest


def _read_manifest(archive: tarfile.TarFile, member: tarfile.TarInfo | None) -> _Manifest:
    if not member or member.name != MANIFEST or not member.isreg() or member.size > _MAX_MANIFEST_BYTES:
        raise _UnsoundError(f"is no bundle of models, which starts with {MANIFEST}")
    text = _content(archive, member).read()
    try:
        heading = _Heading.model_validate_json(text)
        if heading.format != _FORMAT:
            raise _of_another_release(heading, f"format {heading.format}")
        manifest = _Manifest.model_validate_json(text)
    except ValidationError:
        raise _UnsoundError(f"is damaged: {MANIFEST} cannot be read; {_AGAIN}") from None
    for role, model in manifest.models.items():
        if role not in PINNED or model.version != PINNED[role].version:
            raise _of_another_release(manifest, f"{role} model, {model.version}")
        if model.files.keys() != set(_FILES):
            raise _UnsoundError(f"is damaged: {MANIFEST} lists the wrong files for the {role} model; {_AGAIN}")
    return manifest


def _of_another_release(heading: _Heading, part: str) -> _UnsoundError:
    return _UnsoundError(
        f"was made by DLOS {heading.release}, and this DLOS ({version('dlos')}) does not use its {part}; "
        "export it with this release"
    )


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> str:
    content, digest = _content(archive, member), hashlib.sha256()
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        while chunk := content.read(_CHUNK_BYTES):
            digest.update(chunk)
            file.write(chunk)
        _flush(file)
    return digest.hexdigest()


def _place(draft: Path, cache: Path, model: _Model) -> Outcome:
    source, folder = draft / model.version, cache / model.version
    # The lock under which a kernel builds the same folder.
    with FileLock(cache / f"{model.version}.lock"):
        if not folder.exists():
            source.rename(folder)
            return "imported"
        # Copies of one version are interchangeable file by file, so a running server never finds the folder gone.
        differing = [
            name
            for name, listed in model.files.items()
            if not (folder / name).is_file() or _sha256(folder / name) != listed.sha256
        ]
        for name in differing:
            (source / name).replace(folder / name)
        return "replaced" if differing else "already there"


def _described(folder: Path) -> _Model:
    try:
        files = {name: _File(size=(folder / name).stat().st_size, sha256=_sha256(folder / name)) for name in _FILES}
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}; delete its folder, and it is built again") from None
    return _Model(version=folder.name, files=files)


def _listed(models: Iterable[_Model]) -> dict[str, _File]:
    return {f"{model.version}/{name}": listed for model in models for name, listed in model.files.items()}


def _member(name: str, size: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size = size
    return member


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(member)
    assert content
    return content


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(file: IO[bytes]) -> None:
    """Or a power cut could leave the final name on an empty file."""
    file.flush()
    os.fsync(file.fileno())
