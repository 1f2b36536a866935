"""The status and the history as text."""

from collections.abc import Mapping
from typing import Any


def event_line(event: Mapping[str, Any]) -> str:
    subject = f"{event['role']} {event['version']}: " if event["version"] else ""
    by = "" if event["by"] == "ground" else f", by {event['by']}"
    reason = f" ({event['reason']})" if event["reason"] else ""
    return _printable(f"slot {event['slot']}: {subject}{event['what']}{by}{reason}")


def status_text(status: Mapping[str, Any]) -> str:
    lines = [f"slot {status['slot']}, command {status['counter']}"]
    for role, own in status["versions"].items():
        state = "live" if own["live"] else f"waiting for {', '.join(own['waiting_for'])}"
        earlier = f"; before it {', '.join(own['earlier'])}" if own["earlier"] else ""
        lines.append(f"  {role}: {own['stable']} is stable, and {state}{earlier}")
    if rollout := status["rollout"]:
        cohort = f" on {', '.join(rollout['cohort'])}" if rollout["cohort"] else ""
        lines.append(f"  trying {rollout['role']} {rollout['version']}: {rollout['stage']}{cohort}")
        if gaps := rollout["evidence"].get("gaps"):
            found = ", ".join(f"{name} {gap:+.1%}" for name, gap in gaps.items())
            lines.append(f"  after {rollout['evidence']['pairs']} pairs of blocks: {found}")
    lines += [f"  {node} last refused: {why}" for node, why in status["refusals"].items()]
    lines += [f"  {status['trouble']}"] if status["trouble"] else []
    return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """Reasons come from people and from the network, and must not steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
