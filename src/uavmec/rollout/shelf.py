"""Where keys and records are kept: in a folder, or in memory for a swarm in one process."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from uavmec.errors import UserError
from uavmec.files import replacing, sync_folder


class Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_bytes="hex", val_json_bytes="hex", defer_build=True
    )

    def encoded(self) -> bytes:
        return self.model_dump_json().encode()


class Shelf(ABC):
    """Names may have folders in them. A write leaves the old content or the new."""

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def write(self, name: str, content: bytes) -> None: ...

    @abstractmethod
    def remove(self, name: str) -> None: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def within(self, folder: str) -> "Shelf": ...


class FolderShelf(Shelf):
    """Only its owner can read it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __str__(self) -> str:
        return str(self.folder)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UserError(f"{self.folder / name} cannot be read: {error.strerror}") from None

    def write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        for folder in reversed([one for one in path.parents if not one.exists()]):
            folder.mkdir(0o700, exist_ok=True)
            sync_folder(folder.parent)
        with replacing(path) as draft:
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            draft.write_bytes(content)

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("[!.]*"))

    def within(self, folder: str) -> Shelf:
        return FolderShelf(self.folder / folder)


class MemoryShelf(Shelf):
    def __init__(self, files: dict[str, bytes] | None = None, prefix: str = "") -> None:
        self.files, self._prefix = {} if files is None else files, prefix

    def read(self, name: str) -> bytes | None:
        return self.files.get(self._prefix + name)

    def write(self, name: str, content: bytes) -> None:
        self.files[self._prefix + name] = content

    def remove(self, name: str) -> None:
        self.files.pop(self._prefix + name, None)

    def names(self) -> list[str]:
        own = (name for name in self.files if name.startswith(self._prefix))
        return sorted({name.removeprefix(self._prefix).partition("/")[0] for name in own})

    def within(self, folder: str) -> Shelf:
        return type(self)(self.files, f"{self._prefix}{folder}/")


class Stored(Record):
    """A record that has a file of its own."""

    FILE: ClassVar[str]
    format: Literal[1] = 1

    @classmethod
    def load(cls, shelf: Shelf, name: str = "") -> Self | None:
        name = name or cls.FILE
        if (content := shelf.read(name)) is None:
            return None
        try:
            return cls.model_validate_json(content)
        except ValidationError as invalid:
            first = invalid.errors()[0]
        if first["loc"] == ("format",) and type(json.loads(content)["format"]) is int:
            raise UserError(f"{shelf}/{name} is of a format that this uavmec lacks; upgrade it")
        fault = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise UserError(f"{shelf}/{name} is damaged ({fault}); restore it from a copy")

    def save(self, shelf: Shelf, name: str = "") -> None:
        shelf.write(name or self.FILE, self.encoded() + b"\n")
