"""Twelve sets of notes with model-labelled mistakes."""

import json
from pathlib import Path

import pytest

from glmsym.checking.notes.judge import judge_document
from glmsym.checking.notes.sources import read_file

FOLDER = Path(__file__).parent / "cases"
LABELS = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def place(label):
    if isinstance(label, dict):
        return label.get("cell"), label["line"]
    return tuple(label) if isinstance(label, list) else (None, label)


@pytest.mark.parametrize("name", sorted(LABELS))
def test_exactly_the_mistakes_are_found(name):
    findings = judge_document(read_file(FOLDER / name).document)
    wrong, right, either = ({place(label) for label in LABELS[name][key]} for key in ("wrong", "right", "either"))
    flagged, verified = (
        {(f.place.cell, f.place.line) for f in findings if f.status == s} for s in ("wrong", "verified")
    )
    assert flagged - either == wrong
    assert len(right - verified) <= 1
    assert all(f.fix and f.counterexample and f.mistake for f in findings if f.status == "wrong")
