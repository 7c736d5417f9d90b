"""The program's reference cases, whose values come from other tools, through the Python functions."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import PROGRAM

import shrink

REFERENCE = PROGRAM / "tests/reference"
CASES = [
    path for path in sorted(REFERENCE.glob("cases/*/*.json")) if "expect" in json.loads(path.read_bytes())
]
RENAMED = {"lambda": "lambdas", "fold_column": "fold_ids", "target": "y"}


def value_of(text):
    if ":" in text:
        first, last, count = text.split(":")
        return np.geomspace(float(first), float(last), int(count))
    if "=" in text:
        return {name: float(value) for name, value in (pair.split("=") for pair in text.split(","))}
    if "," in text:
        return [value_of(part) for part in text.split(",")]
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def keywords_of(flags):
    keywords, flags = {}, iter(flags)
    for flag in flags:
        name = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
        keywords[RENAMED.get(name, name)] = False if flag.startswith("--no-") else value_of(next(flags))
    return keywords


def agree(actual, expected, tolerance):
    if isinstance(expected, dict):
        for key, value in expected.items():
            agree(getattr(actual, RENAMED.get(key, key)), value, tolerance)
    elif isinstance(expected, list) and any(isinstance(each, list) for each in expected):
        for pair in zip(actual, expected, strict=True):
            agree(*pair, tolerance)
    elif expected is not None and np.asarray(expected).dtype.kind == "U":
        assert np.asarray(actual).tolist() == expected
    elif expected is not None:
        expected = np.array(expected, float)
        known = ~np.isnan(expected)
        error = np.abs(np.asarray(actual) - expected)[known]
        assert (error <= tolerance * np.abs(expected[known]).max(initial=0)).all()


def test_the_cases_are_found():
    assert len(CASES) > 40


@pytest.mark.filterwarnings("ignore::shrink.ShrinkWarning")
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    case = json.loads(path.read_bytes())
    command, data, *flags = case["args"]
    file = PROGRAM / "data/credit.csv" if data == "example:credit" else REFERENCE / data
    result = getattr(shrink, command)(pd.read_csv(file), **keywords_of(flags))
    agree(result, case["expect"], case["tolerance"])
