"""What results do: predict, print, convert, draw, pickle and save."""

import json
import os
import pickle
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import PROGRAM, close, regression
from scipy.special import expit, softmax

import shrink

COMMANDS = {
    "fit": {},
    "cv": {"alpha": [0.5, 1], "folds": 3},
    "ridge": {"k": [0, 0.1]},
    "pcr": {"folds": 3},
    "subset": {"max_size": 3},
    "bootstrap": {"lambdas": 2, "replicates": 50},
    "compare": {"folds": 3},
}


def program(*arguments):
    path = os.environ.get("SHRINK_PROGRAM") or pytest.skip("SHRINK_PROGRAM does not name the program")
    return json.loads(subprocess.run([path, *arguments, "--json"], capture_output=True, check=True).stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_result_prints_converts_and_pickles(credit, command):
    result = getattr(shrink, command)(credit, "Balance", **COMMANDS[command])
    assert "Balance: 400 rows, 11 predictors" in str(result)
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is type(result)
    assert str(copy) == str(result)
    for table in result.tables:
        frame = result.to_frame(table)
        pd.testing.assert_frame_equal(copy.to_frame(table), frame, check_exact=True)
        assert result.to_frame(table, library="polars").height == len(frame) > 0
    assert all(getattr(result, name) is not None for name in type(result).__annotations__)


def test_a_table_holds_the_coefficients_in_full(credit):
    cv = shrink.cv(credit, "Balance")
    assert cv.to_frame().one_se.to_dict() == dict(
        zip(["(intercept)", *cv.features], [cv.one_se.intercept, *cv.one_se.coefficients], strict=True)
    )
    assert cv.best.lambda_ == cv.best["lambda"] == cv.lambdas[0][cv.mean[0].argmin()]


def test_predictions_come_from_the_chosen_model():
    X, y, _ = regression()
    cv, path = shrink.cv(X, y), shrink.fit(X, y, lambdas=[1, 0.1])
    close(cv.predict(X), X @ cv.best.coefficients + cv.best.intercept)
    close(cv.predict(X, "one_se"), X @ cv.one_se.coefficients + cv.one_se.intercept)
    close(path.predict(X), X @ path.coefficients.T + path.intercept)
    close(path.predict(X, at=path.lambdas[1]), path.predict(X)[:, 1])
    assert path.predict(X[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match=r"nearest is at 0\.1.*shrink\.fit\(X, y, lambdas=0\.2\)"):
        path.predict(X, at=0.2)


def test_an_offset_must_be_given_again(credit):
    frame = credit[["Income", "Age", "Cards"]].assign(base=np.log(credit.Age))
    path = shrink.fit(frame, "Cards", offset="base", family="poisson", lambdas=0.01)
    link = frame[["Income", "Age"]].to_numpy() @ path.coefficients[0] + path.intercept[0] + frame.base
    close(path.predict(frame), np.exp(link))
    close(path.predict(frame[["Income", "Age"]], offset=frame.base, scale="link"), link)
    with pytest.raises(ValueError, match="fitted with an offset"):
        path.predict(frame[["Income", "Age"]])
    with pytest.raises(ValueError, match="fitted with an offset"):
        shrink.fit(credit[["Income"]], credit.Cards, offset=np.log(credit.Age)).predict(credit)


def test_each_class_has_its_own_offset_beside_categories(credit):
    names = ["a", "b", "c"]
    offsets = np.random.default_rng(0).normal(size=(len(credit), 3))
    frame = credit[["Income", "Student", "Ethnicity"]].assign(**dict(zip(names, offsets.T, strict=True)))
    x = np.column_stack([credit.Income, credit.Student == "Yes"])
    options = {"family": "multinomial", "lambdas": 0.001}
    plain = shrink.fit(x, credit.Ethnicity, offset=offsets, **options)
    named = shrink.fit(frame, "Ethnicity", offset=names, **options)
    close(named.coefficients, plain.coefficients)
    close(named.predict(frame, scale="link"), x @ plain.coefficients[0].T + plain.intercept[0] + offsets)


def test_classes_come_back_as_they_were_given():
    X, y, _ = regression()
    two = shrink.fit(X, np.where(y > np.median(y), 7, -1), family="binomial", lambdas=0.05)
    link = X @ two.coefficients[0] + two.intercept[0]
    close(two.predict(X), expit(link))
    assert two.predict(X, scale="class").tolist() == np.where(link > 0, 7, -1).tolist()

    labels = np.array(["b", "c", "a"])[y.argsort().argsort() // 27]
    three = pickle.loads(pickle.dumps(shrink.fit(X, labels, family="multinomial", lambdas=[0.1, 0.02])))
    links = np.einsum("ij,lkj->ilk", X, three.coefficients) + three.intercept
    assert three.classes.tolist() == ["a", "b", "c"]
    close(three.predict(X), softmax(links, axis=2))
    assert (
        three.predict(X, 0.02, scale="class").tolist() == three.classes[links[:, 1].argmax(axis=1)].tolist()
    )
    assert np.mean(three.predict(X, 0.02, scale="class") == labels) > 0.6


def test_figures_are_drawn_and_saved(credit, tmp_path):
    cv = shrink.cv(credit, "Balance", alpha=[0.5, 1])
    for name in cv.figures:
        assert ElementTree.fromstring(cv.plot(name, credit, "Balance")._repr_svg_()).tag.endswith("svg")
    with pytest.raises(ValueError, match="residuals"):
        cv.plot("residuals")
    cv.plot().save(tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes() == cv.plot().png()
    assert cv.plot().png().startswith(b"\x89PNG")
    cv.report(tmp_path / "report.html", credit, "Balance")
    assert "Student=Yes" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_notebook_shows_names_as_text(credit):
    page = shrink.cv(credit.rename(columns={"Income": "<b>Income"}), "Balance")._repr_html_()
    assert "&lt;b&gt;Income" in page
    assert "<b>" not in page
    assert "<img" in page


def test_a_model_file_is_read_back_exactly(credit, tmp_path):
    cv = shrink.cv(credit, "Balance")
    cv.save(tmp_path / "model.json")
    models = pickle.loads(pickle.dumps(shrink.load(tmp_path / "model.json")))
    assert models.coefficients[models.one_se].tolist() == cv.one_se.coefficients.tolist()
    assert models.predict(credit).tolist() == cv.predict(credit).tolist()
    with pytest.raises(ValueError, match="Martian"):
        models.predict(credit.assign(Ethnicity="Martian"))
    with pytest.raises(FileNotFoundError):
        shrink.load(tmp_path / "absent.json")
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(ValueError, match="model file"):
        shrink.load(tmp_path / "model.json")


def test_model_files_pass_between_python_and_the_program(credit, tmp_path):
    file, data = tmp_path / "model.json", PROGRAM / "data/credit.csv"
    cv = shrink.cv(credit, "Balance")
    cv.save(file)
    close(program("predict", file, data, "--at", "one_se")["prediction"], cv.predict(credit, "one_se"), 1e-12)
    keys = program("cv", data, "--target", "Balance", "--save", file).keys()
    close(shrink.load(file).predict(credit), cv.predict(credit), 1e-12)
    assert {"lambdas" if key == "lambda" else key for key in keys} <= set(dir(cv))


def test_a_model_that_misses_the_tolerance_warns():
    with pytest.warns(shrink.ShrinkWarning, match="tolerance"):
        assert not shrink.fit(*regression()[:2], tolerance=1e-30).converged.all()
