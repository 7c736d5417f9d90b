"""Runs the tests that the installed scikit-learn ships for its linear models against `shrink.sklearn`.

    python tools/sklearn_suite.py [pytest options]

Only the cases that call one of our fits are counted. Failures are listed by their reasons, which
`sklearn_failures.txt` records, and the status is 1 if any has none.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from sklearn import linear_model
from sklearn.linear_model import _coordinate_descent, _logistic, _ridge

import shrink.sklearn
from shrink.sklearn import _checks

FILES = ["coordinate_descent", "sparse_coordinate_descent", "ridge", "logistic", "common"]


def known_reasons() -> dict[str, str]:
    """The reason for each test's failure. The file has a line for a reason, and its tests indented below."""
    known, reason = {}, ""
    for line in Path(__file__).with_name("sklearn_failures.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):
            known[line.strip()] = reason
        else:
            reason = line
    return known


class Substitute:
    """A pytest plugin that puts our estimators where the tests import scikit-learn's from."""

    def __init__(self) -> None:
        self.reached = False
        self.passed: Counter[str] = Counter()
        self.failed: dict[str, list[str]] = defaultdict(list)

    def pytest_sessionstart(self) -> None:
        check = _checks.check_values

        # Every fit of ours starts by checking its parameters.
        def noted(*arguments: Any) -> None:
            self.reached = True
            check(*arguments)

        pytest.MonkeyPatch().setattr(_checks, "check_values", noted)
        for name in shrink.sklearn.__all__:
            setattr(linear_model, name, getattr(shrink.sklearn, name))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        # These modules get their own classes back afterwards, since other estimators are built on them.
        with pytest.MonkeyPatch.context() as patch:
            for module in (_coordinate_descent, _ridge, _logistic):
                for name in vars(module).keys() & shrink.sklearn.__all__:
                    patch.setattr(module, name, getattr(shrink.sklearn, name))
            return (yield)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" and self.reached:
            name = report.nodeid.partition("::")[2].partition("[")[0]
            if report.passed:
                self.passed[name] += 1
            elif report.failed:
                self.failed[name].append(report.longrepr.reprcrash.message)
        self.reached = False


def main() -> int:
    plugin, known = Substitute(), known_reasons()
    modules = [f"sklearn.linear_model.tests.test_{name}" for name in FILES]
    options = ["-qq", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider", *sys.argv[1:]]
    pytest.main([*options, "--pyargs", *modules], [plugin])

    by_reason = defaultdict(list)
    for name, messages in plugin.failed.items():
        reason = known.get(name, f"UNEXPLAINED: {' '.join(messages[0].split())[:200]}")
        by_reason[reason].append(f"  {name}: {len(messages)} of {len(messages) + plugin.passed[name]} cases")
    for reason, lines in by_reason.items():
        print(reason, *lines, sep="\n")
    cases = plugin.passed.total() + sum(map(len, plugin.failed.values()))
    tests = len(plugin.passed.keys() | plugin.failed.keys())
    whole = tests - len(plugin.failed)
    print(f"{plugin.passed.total()} of {cases} cases pass, and {whole} of {tests} tests in all their cases.")
    return 0 if cases and plugin.failed.keys() <= known.keys() else 1


if __name__ == "__main__":
    sys.exit(main())
