import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit.retrieval import _sources as _retrieval


def measures(run):
    return run.table.set_index("measure")["observed"].to_dict()


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("-k 3 --metric cosine", {"n_neighbors": 3, "metric": "cosine"}),
        ("--reduction mp_gaussian", {"reduction": "mp_gaussian"}),
    ],
)
def test_analyze_gives_the_library_calls_numbers(hubkit, flags, keywords):
    expected = hk.analyze(hk.load("wine"), **keywords)

    assert measures(hubkit(f"analyze wine {flags} --format csv")) == expected.measures


def test_analyze_fills_and_scales_queries_from_the_items(hubkit, people):
    items, queries = people[10:], people[:10]
    items.to_csv("items.csv", index=False)
    queries.to_csv("queries.csv", index=False)
    X, asked = items[list("abcd")], queries[list("abcd")]
    X, asked = ((rows.fillna(X.mean()) - X.min()) / (X.max() - X.min()) for rows in (X, asked))
    expected = hk.analyze(
        X,
        items["class"],
        queries=asked,
        query_labels=queries["class"],
        groups=items["person"],
        query_groups=queries["person"],
    )

    flags = "--scale minmax --groups person --query-groups person --format csv"
    run = hubkit(f"analyze items.csv --queries queries.csv {flags}")

    assert measures(run) == pytest.approx(expected.measures)


@pytest.mark.slow
def test_analyze_sweeps_data_sets_and_k(hubkit):
    line = "analyze wine breast_cancer -k 2:4"
    records = json.loads(hubkit(f"{line} --format json --points p.csv --report page.html").out)

    assert [(each["name"], each["n_neighbors"]) for each in records] == [
        (name, k) for name in ("wine", "breast_cancer") for k in (2, 3, 4)
    ]
    assert records[1]["measures"] == hk.analyze(hk.load("wine"), n_neighbors=3).measures
    assert pd.read_csv("p.csv").groupby("dataset")["occurrences"].mean().tolist() == [4, 4]
    assert "Skewness against k" in Path("page.html").read_text(encoding="utf-8")
    assert f"wine 3 {records[1]['measures']['skewness']:.2f}" in " ".join(hubkit(line).out.split())


def test_analyze_lists_suspects(hubkit):
    table = hubkit("analyze wine --suspects 4 --format csv").table

    assert table["row"].tolist() == hk.analyze(hk.load("wine")).suspects(4).index.tolist()


def test_audit_names_a_planted_hub_and_exports_offsets(hubkit):
    rng = np.random.default_rng(0)
    items, queries = rng.normal(size=(2, 200, 40)) + 0.5
    items[17] = 1
    np.save("items.npy", items)
    np.save("q.npy", queries)
    Path("names.txt").write_text("".join(f"doc{row}\n" for row in range(200)))
    Path("truth.csv").write_text("".join(f"{row},doc{row}\n" for row in range(200)))
    inputs = {"ids": "names.txt", "truth": "truth.csv", "reductions": ["csls", "nicdm"]}
    expected = hk.audit("items.npy", "q.npy", **inputs)

    run = hubkit(
        "audit items.npy --queries q.npy --ids names.txt --truth truth.csv --reductions csls nicdm "
        "--report page.html --export offsets.npy --points items.csv"
    )

    assert "Metric: cosine" in run.out and "doc17" in run.out and run.out.endswith(expected.code)
    assert "recall@10" in Path("page.html").read_text(encoding="utf-8")
    assert np.load("offsets.npy").tolist() == expected.offsets["csls"].tolist()
    assert pd.read_csv("items.csv")["occurrences"].idxmax() == 17


def test_audit_reads_its_file_once_as_told_and_its_code_does_the_same(hubkit, people, monkeypatch):
    people.dropna().to_csv("items.csv", index=False)
    paths = []
    monkeypatch.setattr(
        _retrieval, "load", lambda path, **k: paths.append(path) or hk.load(path, **k)
    )

    run = hubkit("audit items.csv --drop person,class,d --no-label --reductions none --format json")
    namespace = {}
    exec(json.loads(run.out)["code"], namespace)

    assert paths == ["items.csv"] and len(run.err) == 1
    assert namespace["items"].tolist() == people.dropna()[list("abc")].to_numpy().tolist()


def test_the_command_on_a_page_from_report_gives_that_pages_tables(hubkit):
    hubkit("compare wine --methods knn,hiknn --folds 3 --repeats 1 --alpha 0.2 --output run.json")
    shown = hubkit("report run.json --alpha 0.01 --baseline hiknn --no-details --report page.html")

    [command] = re.findall("<code>hubkit (.*)</code>", Path("page.html").read_text("utf-8"))

    assert "level 0.01" in " ".join(shown.out.split()) and hubkit(command).out == shown.out


def test_predict_writes_labels_and_probabilities(hubkit, people):
    train, test = people[10:], people[4:10].drop(columns="class")
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    model = hk.HFNNClassifier(7, theta=1, metric="euclidean").fit(train[list(test)], train["class"])
    line = "predict train.csv test.csv --method h-fnn:theta=1 -k 7 --metric euclidean --no-ids"

    run = hubkit(line)

    assert run.table["predicted"].tolist() == model.predict(test).tolist()
    np.testing.assert_allclose(run.table[["p_no", "p_yes"]], model.predict_proba(test))
    assert "6 rows" in run.err[-1] and "euclidean" in run.err[-1]
    assert hubkit(f"{line} --output out.csv").out == "" and Path("out.csv").read_text() == run.out


@pytest.mark.parametrize("names", [[0, 1, 2], [0, 1, "other"]])
@pytest.mark.parametrize("by_id", [False, True])
def test_the_labels_of_queries_may_have_a_file_of_their_own(hubkit, names, by_id):
    rng = np.random.default_rng(0)
    items, queries = rng.normal(size=(60, 3)), pd.DataFrame(rng.normal(size=(20, 3)))
    y, asked = np.arange(60) % 3, pd.Series(rng.integers(0, 2, 20), name="label")
    pd.DataFrame(items).to_csv("items.csv", index=False)
    np.savetxt("labels.txt", np.array(names)[y], "%s")
    if by_id:
        queries.sample(frac=1, random_state=0).to_csv("queries.csv")
        asked.to_csv("asked.csv")
    else:
        queries.to_csv("queries.csv", index=False)
        np.savetxt("asked.csv", asked, "%d" if "other" in names else "%.18e")
    nearest = np.abs(queries.to_numpy()[:, None] - items).sum(axis=2).argsort()[:, :10]
    bad = (y[nearest] != asked.to_numpy()[:, None]).mean()
    flags = "items.csv --queries queries.csv --labels labels.txt --query-labels asked.csv"
    flags += " --metric manhattan --format json"

    analysis, audit = hubkit(f"analyze {flags}"), hubkit(f"audit {flags} --reductions none")

    assert json.loads(analysis.out)["measures"]["bad_hubness"] == pytest.approx(bad)
    assert json.loads(audit.out)["measures"]["recall"] == pytest.approx(1 - bad)
