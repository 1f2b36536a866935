"""A run as a rosbag2 in MCAP.

A bag is whole only once it is closed. So the newest file is written anew every few seconds, and
renamed into place, and a kill costs no more than those seconds.
"""

import io
import json
import math
import shutil
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from ruamel.yaml import YAML

from uavmec.errors import UserError
from uavmec.files import make_empty_folder, replace
from uavmec.study.board import Board, as_view

FORMAT = 1
METADATA = "metadata.yaml"
MAX_SHOWN_SLOTS = 20_000
_SAVE_S, _FILE_BYTES = 2.0, 8_000_000
_ROOT = "rosbag2_bagfile_information"
_READ = ("about", "overview", "rollout", "summary")
Entry = tuple[int, str, str, bytes]  # nanoseconds, topic, type and content


class Recorder:
    def __init__(self, folder: Path, messages: Iterable[Path], tell: Callable[[str], None]) -> None:
        make_empty_folder(folder, "--record")
        self._folder, self._tell = folder, tell
        types = get_typestore(Stores.ROS2_JAZZY)
        own = (
            get_types_from_msg(one.read_text(), f"uavmec_msgs/msg/{one.stem}") for one in messages
        )
        types.register({name: fields for one in own for name, fields in one.items()})
        self._described = cache(
            lambda kind: (types.generate_msgdef(kind, ros_version=2)[0], types.hash_rihs01(kind))
        )
        self._new: deque[Entry] = deque()
        self._open: list[Entry] = []
        self._files: list[dict[str, Any]] = []  # the closed ones, as the metadata lists them
        self._counts, self._topics = Counter[str](), dict[str, Any]()
        # Not the wall clock itself, which may be set back.
        self._offset_ns = time.time_ns() - time.monotonic_ns()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, daemon=True)
        self._thread.start()

    def add(self, topic: str, kind: str, content: bytes) -> None:
        if self._thread.is_alive():
            self._new.append((time.monotonic_ns() + self._offset_ns, topic, kind, content))

    def close(self) -> None:
        self._ending.set()
        self._thread.join()

    def _keep_saving(self) -> None:
        try:
            while not self._ending.wait(_SAVE_S):
                self._save()
            self._save()
        except OSError as error:  # a full disk must not end a flight
            self._tell(f"the recording in {self._folder} ends here: {error.strerror}")
        finally:
            shutil.rmtree(self._folder / ".draft", ignore_errors=True)

    def _save(self) -> None:
        if not (fresh := [self._new.popleft() for _ in range(len(self._new))]):
            return
        self._open += fresh
        self._counts.update(topic for _, topic, _, _ in fresh)
        name, (content, about) = f"run_{len(self._files)}.mcap", self._as_bag(self._open)
        files = [*self._files, about["files"][0] | {"path": name}]
        for one in about["topics_with_message_count"]:
            self._topics[one["topic_metadata"]["name"]] = one["topic_metadata"]
        start = dict(files[0]["starting_time"])
        about |= {
            "files": files,
            "relative_file_paths": [one["path"] for one in files],
            "starting_time": start,
            "duration": {"nanoseconds": fresh[-1][0] - start["nanoseconds_since_epoch"]},
            "message_count": self._counts.total(),
            "topics_with_message_count": [
                {"topic_metadata": self._topics[topic], "message_count": count}
                for topic, count in self._counts.items()
            ],
        }
        text, yaml = io.BytesIO(), YAML(typ="safe")
        yaml.default_flow_style = False
        yaml.dump({_ROOT: about}, text)
        replace(self._folder / name, content)
        replace(self._folder / METADATA, text.getvalue())
        if sum(len(entry[3]) for entry in self._open) > _FILE_BYTES:
            self._files, self._open = files, []

    def _as_bag(self, entries: list[Entry]) -> tuple[bytes, dict[str, Any]]:
        """The one file of a bag with these, and its metadata."""
        draft, connections = self._folder / ".draft", {}
        writer = Writer(draft, version=9, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        writer.set_custom_data("uavmec_format", str(FORMAT))
        with writer:
            for time_ns, topic, kind, content in entries:
                if topic not in connections:
                    text, digest = self._described(kind)
                    connections[topic] = writer.add_connection(
                        topic, kind, msgdef=text, rihs01=digest
                    )
                writer.write(connections[topic], time_ns, content)
        about = YAML(typ="safe").load(draft / METADATA)[_ROOT]
        content = (draft / about["relative_file_paths"][0]).read_bytes()
        shutil.rmtree(draft)
        return content, about


def read_recording(folder: Path) -> Board:
    """Of a long one, only every so many slots are kept."""
    if not (folder / METADATA).is_file():
        raise UserError(f"{folder} has no {METADATA}; give a folder that `up --record` wrote")
    board = Board(kept_slots=None)
    try:
        with AnyReader([folder]) as reader:
            _read(reader, board, folder)
    except UserError:
        raise
    except Exception as error:  # damage can surface as any error of the bag's decoders
        raise UserError(f"{folder} is damaged ({error}); copy all of it again") from None
    if not board.moments:
        raise UserError(f"{folder} has no slot of a swarm's; its run ended before the first")
    return board


def _read(reader: AnyReader, board: Board, folder: Path) -> None:
    ours = [one for one in reader.connections if one.topic.rpartition("/ground/")[2] in _READ]
    views = sum(one.msgcount for one in ours if one.topic.endswith("overview"))
    stride, seen, passed = max(math.ceil(views / MAX_SHOWN_SLOTS), 1), 0, None
    for connection, _, content in reader.messages(ours) if ours else ():
        topic, kind = connection.topic.rpartition("/")[2], connection.msgtype
        if topic != "overview":
            text = json.loads(reader.deserialize(content, kind).data)  # type: ignore[attr-defined]
            if topic == "about" and text["format"] > FORMAT:
                raise UserError(
                    f"{folder} is of format {text['format']}; upgrade uavmec to read it"
                )
            board.take(topic, text)
            continue
        seen, passed = seen + 1, (content, kind) if seen % stride else None
        if not passed:
            board.add(as_view(reader.deserialize(content, kind)))
    if passed:
        board.add(as_view(reader.deserialize(*passed)))
