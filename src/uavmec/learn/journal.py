"""Where a training run's validations go: the terminal, TensorBoard and its curve."""

import json
import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter


class Journal:
    def __init__(self, folder: Path, show: Callable[[str], None]) -> None:
        self._folder, self._show = folder, show
        self._board: Any = None
        self.curve: list[dict[str, float]] = []

    def open(self, configuration: Mapping[str, Any], curve: Iterable[dict[str, float]]) -> None:
        """The log starts anew, with the curve so far: a kill may have cut the last one short."""
        self._board = SummaryWriter(str(self._folder), purge_step=0, flush_secs=10)
        as_code = textwrap.indent(json.dumps(configuration, indent=1), "    ")
        self._board.add_text("configuration", as_code, 0)
        for row in curve:
            self._keep(row)

    def add(
        self,
        place: Mapping[str, float],
        figures: Mapping[str, float],
        statistics: Mapping[str, float],
        best_cost: float,
        when: str | None,
    ) -> None:
        self._keep({**place, **figures, **statistics})
        if when:
            details = ", ".join(
                f"{name} {value:.{6 if 'updates' in name else 3}g}"
                for name, value in statistics.items()
            )
            self._show(f"{when}  cost {figures['cost']:.4f} (best {best_cost:.4f})  {details}")

    def close(self) -> None:
        if self._board:
            self._board.close()

    def _keep(self, row: dict[str, float]) -> None:
        self.curve.append(row)
        for name, value in row.items():
            if name != "step":  # a learner's statistics are named after its role
                tag = name.replace(" ", "/") if " " in name else f"validation/{name}"
                self._board.add_scalar(tag, value, row["step"])
