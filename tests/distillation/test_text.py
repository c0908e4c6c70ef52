"""Pipelines that vectorise text, and pipelines that take dates apart."""

import pickle
import sqlite3

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import onetree
from onetree.cli.app import main

WORDS = [
    "good",
    "bad",
    "cheap",
    "late",
    "lately",
    "fast",
    "nice",
    "box",
    "red",
    "blue",
    "item",
    "broken",
    "Übel",
    "the",
]
QUICK = {"effort": 0.1, "n_jobs": 1}


def reviews(count, seed):
    """Each text has a token of its own, by which a leak would show."""
    rng = np.random.default_rng(seed)
    texts = [
        f"{', '.join(words).capitalize()}! secret{seed}x{i}" for i, words in enumerate(rng.choice(WORDS, (count, 4)))
    ]
    return pd.DataFrame({"review": texts, "price": rng.uniform(0, 100, count).round()})


def has(rows, word):
    return rows.review.str.lower().str.contains(rf"\b{word}\b").to_numpy()


def complaint(rows):
    return has(rows, "late") | has(rows, "broken")


def bare(vectoriser):
    return make_pipeline(vectoriser, DecisionTreeClassifier(random_state=0)).fit(X.review, complaint(X))


def mixed(vectoriser, final, y):
    return make_pipeline(make_column_transformer((vectoriser, "review"), remainder="passthrough"), final).fit(X, y)


def words_of(tree):
    return {column.expression.values[0] for column in tree.derived if column.inputs_of("contains")}


X, NEW = reviews(600, 0), reviews(200, 1)
BARE = bare(TfidfVectorizer())
MIXED = mixed(CountVectorizer(), DecisionTreeClassifier(random_state=0), has(X, "late") & (X.price > 40))


@pytest.fixture(scope="module")
def of_list():
    return onetree.distill(BARE, X.review.tolist(), **QUICK)


@pytest.fixture(scope="module")
def of_frame():
    return onetree.distill(MIXED, X, synthetic=2000, **QUICK)


@pytest.mark.parametrize("form", ["list", "array", "series", "frame", "wider frame", "file"])
def test_bare_texts_in_any_form_give_rules_over_words(form, tmp_path):
    def given(rows, name):
        rows[["review"]].to_csv(tmp_path / name, index=False)
        flat = {"list": rows.review.tolist(), "array": rows.review.to_numpy(str), "series": rows.review}
        return (flat | {"frame": rows[["review"]], "wider frame": rows, "file": tmp_path / name})[form]

    tree = onetree.distill(BARE, given(X, "old.csv"), future=given(NEW, "new.csv"), **QUICK)
    assert tree.n_leaves == 3 and words_of(tree) == {"late", "broken"} and not tree.warnings
    assert f'{"text" if form in ("list", "array") else "review"} contains "late"' in str(tree)
    assert (tree.predict(given(NEW, "new.csv")) == complaint(NEW)).all()
    audit = onetree.audit(tree, BARE, given(NEW, "new.csv"))
    assert (audit.fidelity, audit.rows, audit.warnings) == (1, len(NEW), ()) and tree.audit.fidelity == 1


@pytest.mark.parametrize(
    "vectoriser",
    [
        CountVectorizer(stop_words="english"),
        HashingVectorizer(n_features=2**14, norm=None),
        make_union(CountVectorizer(), TfidfVectorizer(ngram_range=(1, 2))),
    ],
)
def test_other_vectorisers_with_the_same_words(vectoriser):
    tree = onetree.distill(bare(vectoriser), X.review, **QUICK)
    assert words_of(tree) == {"late", "broken"}
    assert any("phrases" in note for note in tree.notes) == hasattr(vectoriser, "transformer_list")


def test_a_missing_text_has_no_words():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)).fit(X.review, complaint(X))
    tree = onetree.distill(model, X.review, **QUICK)
    assert tree.apply([None]) == tree.apply([""]) and "fractions" not in str(tree)


def test_words_and_columns_are_tested_together(of_frame):
    assert words_of(of_frame) == {"late"} and of_frame.n_leaves == 3 and not of_frame.warnings
    assert (of_frame.predict(NEW) == MIXED.predict(NEW)).all()
    assert 'review contains "late"' in str(of_frame.explain({"review": "Too LATE.", "price": 90}))
    assert of_frame.audit.fidelity == 1 and of_frame.audit.blended is None


def test_a_word_that_the_model_does_not_know_is_never_tested():
    texts = X.review.where(~has(X, "late"), X.review + " again")  # the two words always come together
    model = make_pipeline(CountVectorizer(stop_words=["late"]), LogisticRegression()).fit(texts, has(X, "late"))
    assert words_of(onetree.distill(model, texts, **QUICK)) == {"again"}


def test_no_text_is_kept_or_shown(of_frame, tmp_path):
    of_frame.save(tmp_path / "tree.json")
    loaded = onetree.load(tmp_path / "tree.json")
    report = onetree.make_report(loaded, MIXED, NEW, fit_rows=X)
    written = [(tmp_path / "tree.json").read_text(), report.html, str(report.audit), str(pickle.dumps(of_frame))]
    written += [of_frame.export(format) for format in ("python", "sql", "text", "javascript")]
    assert not any("secret" in text for text in written)
    assert report.audit.fidelity == 1 and loaded.schema == of_frame.schema


def test_a_tree_of_bare_texts_works_with_the_rest(of_list, tmp_path):
    texts = NEW.review.tolist()
    of_list.save(tmp_path / "tree.json")
    tree = onetree.load(tmp_path / "tree.json")
    assert tree.predict(["so late", "lately", None, ""]).tolist() == [True, False, False, False]
    assert 'text contains "late"' in str(tree.explain(["so late"]))
    assert len(onetree.predict(tree, texts, reasons=1)) == len(texts)
    assert "secret" not in onetree.make_report(tree, BARE, texts).html
    for again in onetree.refit(tree, BARE, texts), onetree.distill(BARE, texts, start=tree, **QUICK):
        assert again.audit.fidelity == 1 and b"secret" not in pickle.dumps(again) and again.n_leaves == 3
    edited = onetree.from_text(tree.export("text").replace('"broken"', '"bad"'), texts)
    assert b"secret" not in pickle.dumps(edited)
    assert (edited.predict(texts) == has(NEW, "late") | has(NEW, "bad")).all()
    change = onetree.compare(edited, BARE, texts)
    assert change.share == np.mean(edited.predict(texts) != complaint(NEW)) and "bad" in words_of(change.tree)


def test_the_exports_follow_on_new_text(of_frame):
    with sqlite3.connect(":memory:") as database:
        NEW.to_sql("reviews", database, index=False)
        answers = pd.read_sql(of_frame.export("sql", dialect="sqlite", table="reviews"), database).prediction
    scope = {}
    exec(of_frame.export("python"), scope)
    assert answers.astype(bool).tolist() == list(map(scope["predict"], NEW.to_dict("records")))
    assert (answers.astype(bool) == MIXED.predict(NEW)).all()


@pytest.mark.parametrize(
    "options", [{"defer": 0.05}, {"fidelity": 0.99}, {"max_leaves": None}, {"allow_identifiers": True}]
)
def test_other_options(options):
    tree = onetree.distill(MIXED, X, synthetic=2000, **options, **QUICK)
    assert "late" in words_of(tree) and b"secret0x1" not in pickle.dumps(tree)
    assert (tree.predict(NEW, fallback=MIXED) == MIXED.predict(NEW)).mean() > 0.98


def test_a_wrapped_pipeline_of_bare_texts_defers_within_its_bound():
    model = CalibratedClassifierCV(make_pipeline(TfidfVectorizer(), LinearSVC()), cv=2).fit(X.review, complaint(X))
    tree, texts = onetree.distill(model, X.review.tolist(), defer=0.1, **QUICK), NEW.review.tolist()
    assert words_of(tree) and (tree.predict(texts, fallback=model) == model.predict(texts)).mean() > 0.9
    assert tree.predict(["late", None]).tolist() == [True, None]
    assert tree.predict(["late", None], fallback=model).tolist() == [True, False]


def test_a_function_of_flat_texts_is_told_what_to_pass():
    with pytest.raises(onetree.ModelError, match="give a frame with one column"):
        onetree.distill(lambda texts: BARE.predict(texts), X.review.tolist())


def test_words_are_terms_of_formulas():
    model = mixed(CountVectorizer(binary=True, min_df=3), Ridge(1e-6), X.price - 30 * has(X, "late"))
    tree = onetree.distill(model, X, leaf_model="linear", synthetic=2000, **QUICK)
    assert tree.n_leaves == 1 and np.allclose(tree.predict(NEW), model.predict(NEW), atol=1.5)


def test_an_estimator_takes_a_list_of_texts():
    estimator = onetree.OneTreeClassifier(make_pipeline(CountVectorizer(), LogisticRegression()), **QUICK)
    assert estimator.fit(X.review.tolist(), complaint(X)).score(NEW.review.tolist(), complaint(NEW)) == 1


def test_more_texts_than_there_are_bins():
    many = pd.DataFrame({"review": [f"{WORDS[i % 5]} n{i}" for i in range(70_000)], "price": np.arange(70_000) % 97})
    tree = onetree.distill(MIXED, many, holdout=0.01, max_leaves=4, **QUICK)
    assert (tree.predict(NEW) == MIXED.predict(NEW)).all()


@pytest.mark.parametrize(
    ("vectoriser", "reason"),
    [
        (CountVectorizer(analyzer="char_wb", ngram_range=(4, 4)), "analyzer='char_wb'"),
        (CountVectorizer(lowercase=False), "lowercase=False"),
        (CountVectorizer(token_pattern=r"\S+"), "token_pattern="),
        (CountVectorizer(strip_accents="unicode"), "strip_accents="),
        (CountVectorizer(preprocessor=str.upper), "its own preprocessor"),
        (make_pipeline(FunctionTransformer(lambda texts: texts.str[:40]), CountVectorizer()), "FunctionTransformer"),
    ],
)
def test_other_ways_of_finding_words_are_refused(vectoriser, reason):
    model = mixed(vectoriser, DecisionTreeClassifier(random_state=0), complaint(X))
    with pytest.raises(onetree.OneTreeError, match=f"{reason}.*derived=None"):
        onetree.distill(model, X)
    tree = onetree.distill(model, X, derived=None, synthetic=0, **QUICK)
    assert "review" not in tree.used_features and "leans on 'review'" in str(tree)[:600]


def test_an_excluded_text_gives_no_words_and_no_warning():
    tree = onetree.distill(MIXED, X, exclude="review", synthetic=0, **QUICK)
    assert "review" not in tree.used_features and not tree.warnings


def test_an_unknown_first_step_or_an_unclear_column_is_refused():
    cleaned = bare(make_pipeline(FunctionTransformer(lambda texts: [text[:40] for text in texts]), CountVectorizer()))
    for rows in X.review.tolist(), X[["review"]]:
        with pytest.raises(onetree.ModelError, match="Apply that step to the texts yourself"):
            onetree.distill(cleaned, rows)
    with pytest.raises(onetree.OneTreeError, match=r"not clear which of \['review', 'title'\]"):
        onetree.distill(BARE, X.assign(title="A title"))


@pytest.mark.parametrize("model", [BARE, MIXED])
def test_the_commands_take_a_file_with_empty_texts(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    joblib.dump(model, "model.joblib")
    new = NEW.assign(review=NEW.review.where(NEW.index % 9 > 0, ""))
    X.assign(review=X.review.where(X.index % 50 > 0, "")).to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    for command in (
        "distill model.joblib old.csv --trust-pickle --synthetic 2000 --effort 0.1 --out out",
        "audit out/tree.json model.joblib new.csv --trust-pickle",
        "export out/tree.json --check new.csv --out tree.py",
        "predict out/tree.json new.csv --out answers.csv",
    ):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        said = "".join(capsys.readouterr())
        assert not stop.value.code and "nseen" not in said, said
    assert (pd.read_csv("answers.csv").prediction == model.predict(new.review if model is BARE else new)).all()
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def loans(count, seed):
    rng = np.random.default_rng(seed)
    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366 * 24, count), unit="h")
    amounts = {"debt": rng.integers(1_000, 40_000, count), "income": rng.integers(20_000, 90_000, count)}
    return pd.DataFrame({"applied": moments, **amounts})


def lender(rows):
    def features(rows):
        return pd.DataFrame({"weekday": rows.applied.dt.day_of_week, "ratio": rows.debt / rows.income})

    made = features(rows)
    model = make_pipeline(FunctionTransformer(features), DecisionTreeClassifier(random_state=0))
    return model.fit(rows, np.where((made.weekday >= 5) | (made.ratio > 0.4), "refer", "accept"))


def test_a_pipeline_with_a_weekday_and_a_ratio_gives_a_small_tree_whose_sql_is_right():
    old, new = loans(2000, 0), loans(2000, 1)
    model = lender(old)
    tree = onetree.distill(model, old)
    assert {column.name for column in tree.derived} == {"weekday(applied)", "debt / income"}
    assert tree.n_leaves == 3 and not tree.warnings
    with sqlite3.connect(":memory:") as database:
        new.to_sql("loans", database, index=False)  # whole numbers, which SQL would divide as such
        answers = pd.read_sql(tree.export("sql", dialect="sqlite", table="loans"), database).prediction
    assert (answers == tree.predict(new)).all() and (answers == model.predict(new)).mean() > 0.995


def test_a_pipeline_of_local_times_distils_as_one_of_plain_times():
    naive = loans(2000, 0)
    local = naive.assign(applied=naive.applied.dt.tz_localize("Asia/Tokyo"))
    tree = onetree.distill(lender(local), local, synthetic=5000, **QUICK)
    assert tree.n_leaves == 3 and tree.audit.fidelity > 0.99 and not tree.warnings
