"""Handlers as users name them: NAME=MODEL.onnx, NAME=FILE.py:FUNCTION or NAME=MODULE:FUNCTION."""

import re
from collections.abc import Iterable
from typing import cast

from uavmec.errors import UserError
from uavmec.jobs.outcome import MAX_NAME_LETTERS
from uavmec.jobs.runner import Handler
from uavmec.resources import user_path
from uavmec.user_code import load_named, names_code, source_file


def handler_sources(pairs: Iterable[str]) -> dict[str, str]:
    """By name. It checks that each is there, and runs none."""
    sources: dict[str, str] = {}
    for pair in pairs:
        name, _, source = pair.partition("=")
        if not (source and re.fullmatch(rf"[\w.-]{{1,{MAX_NAME_LETTERS}}}", name)):
            raise UserError(
                f"the handler {pair!r} must be NAME=MODEL.onnx or NAME=FILE.py:FUNCTION, with a "
                f"name of up to {MAX_NAME_LETTERS} letters, digits, dots and dashes"
            )
        if name in sources:
            raise UserError(f"there are two handlers named {name}; rename one")
        if names_code(source):
            source_file(source, "FUNCTION")
        elif not user_path(source).is_file():
            raise UserError(
                f"the handler {name} has no file {source}; give MODEL.onnx, FILE.py:FUNCTION or "
                "MODULE:FUNCTION"
            )
        sources[name] = source
    return sources


def load_handler(source: str) -> Handler:
    if names_code(source):
        return cast(Handler, load_named(source, "FUNCTION"))
    from uavmec.jobs.inference import OnnxHandler  # other handlers save onnxruntime's memory

    return OnnxHandler(user_path(source))
