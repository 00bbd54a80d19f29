"""Writes docs/findings.md from the catalogue of rules: python -m tests.analyzer.findings_page"""

import re
from typing import NamedTuple

from tests.kit import REPO

PAGE = REPO / "docs" / "findings.md"
_SOURCES = REPO / "core" / "targets"
_TARGETS = ["mldrift", "classic"]
# By their files.
_NARROWER = {
    "apps": "apps",
    "classic_metal": "classic-metal",
    "classic_opengl": "classic-opengl",
    "classic_releases": "releases",
}

_INTRODUCTION = """\
# Findings

Every finding in a report has one of these ids, which do not change. [Targets](targets.md) tells how
findings add up to a verdict, and [Half precision](precision.md) explains those about fp16's values.
`classic` stands for all its back ends, apart from those that [have other kernels](back-ends.md).
`releases` are [those of the delegate on Maven](targets.md#releases), which alone have
`external-unread` too. `apps` are MediaPipe and LiteRT-LM.
The last column is for the model's author. A rewrite's [remedy](reports.md#remedies) first says what
was tried.

This page is written from `core/targets/rules.inc` by `python -m tests.analyzer.findings_page`.
"""
_HEADINGS = {
    "kWrong": "Wrong: the op is accepted and miscomputed",
    "kFatal": "Fatal: the runtime gives up on the model",
    "kRefused": "Refused: the op stays on the CPU",
    "kWarning": "Warnings: no effect on the verdict",
}


class Rule(NamedTuple):
    name: str
    id: str
    severity: str
    cause: str
    source_change: str


def rules() -> list[Rule]:
    """With each sentence's adjacent string literals joined."""
    text = re.sub(r'"\s+"', "", (_SOURCES / "rules.inc").read_text())
    found = re.findall(r'LITEFIT_RULE\((\w+), "(.*?)", (\w+),\s+"(.*?)",\s+"(.*?)"[,)]', text)
    if len(found) != text.count("LITEFIT_RULE("):
        raise ValueError("rules.inc has an entry of another form")
    return [Rule(*fields) for fields in found]


def _targets_of(rule: Rule, sources: dict[str, str]) -> str:
    """A target's own files begin with its name. The others serve both."""
    citing = [name for name, text in sources.items() if re.search(rf"::{rule.name}\b", text)]
    back_ends = [_NARROWER[name] for name in sorted(citing) if name in _NARROWER]
    citing = [name for name in citing if name not in _NARROWER]
    if back_ends and not citing:
        return ", ".join(back_ends)
    owners = {name.split("_")[0] for name in citing}
    return owners.pop() if len(owners) == 1 and owners <= set(_TARGETS) else "both"


def render() -> str:
    sources = {path.stem: path.read_text() for path in _SOURCES.glob("*.cc")}
    lines = [_INTRODUCTION.rstrip()]
    for severity, heading in _HEADINGS.items():
        lines += [
            "",
            f"## {heading}",
            "",
            "| Id | Target | Cause | At the source |",
            "|---|---|---|---|",
        ]
        for rule in sorted(rule for rule in rules() if rule.severity == severity):
            cells = [f"`{rule.id}`", _targets_of(rule, sources), rule.cause, rule.source_change]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
