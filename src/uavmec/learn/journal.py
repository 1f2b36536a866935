"""Where a training run's validations go: the terminal, TensorBoard and its curve."""

import json
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter


class Journal:
    def __init__(self, folder: Path, show: Callable[[str], None]) -> None:
        self._folder, self._show = folder, show
        self._board: Any = None
        self.curve: list[dict[str, float]] = []

    def open(self, first_step: int, configuration: Mapping[str, Any] | None) -> None:
        """TensorBoard hides what an earlier run in this folder logged from `first_step` on."""
        self._board = SummaryWriter(str(self._folder), purge_step=first_step, flush_secs=10)
        if configuration:
            as_code = textwrap.indent(json.dumps(configuration, indent=1), "    ")
            self._board.add_text("configuration", as_code, 0)

    def add(
        self,
        place: Mapping[str, float],
        figures: Mapping[str, float],
        statistics: Mapping[str, float],
        best_cost: float,
        when: str | None,
    ) -> None:
        self.curve.append({**place, **figures, **statistics})
        tagged = {f"validation {name}": value for name, value in figures.items()}
        for name, value in {**tagged, **statistics}.items():
            self._board.add_scalar(name.replace(" ", "/"), value, place["step"])
        if when:
            details = ", ".join(
                f"{name} {value:.{6 if 'updates' in name else 3}g}"
                for name, value in statistics.items()
            )
            self._show(f"{when}  cost {figures['cost']:.4f} (best {best_cost:.4f})  {details}")

    def close(self) -> None:
        if self._board:
            self._board.close()
