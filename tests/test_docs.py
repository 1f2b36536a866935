import pkgutil
import re

from support import ROOT


def test_every_equation_of_both_papers_leads_to_a_function_that_exists():
    lines = (ROOT / "docs" / "equations.md").read_text().splitlines()
    rows = [line.split("|") for line in lines if re.match(r"\| [HG]\d", line)]
    listed = sorted(name for row in rows for name in re.findall(r"[HG]\d+", row[1]))
    assert listed == sorted([f"H{n}" for n in range(1, 74)] + [f"G{n}" for n in range(1, 18)])
    for row in rows:
        names = re.findall(r"`(.+?)`", row[3])
        assert names and all(callable(pkgutil.resolve_name(f"uavmec.{name}")) for name in names)
