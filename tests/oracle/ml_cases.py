"""Cases for the ai.onnx.ml operators, mostly scikit-learn estimators converted by skl2onnx."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from sklearn import ensemble, impute, linear_model, preprocessing, svm, tree

from tests.oracle.case import Case, make_f32, make_i64, make_node_case, sample_floats, sample_integers


def make_estimator_case(estimator: Any, samples: np.ndarray, targets: np.ndarray | None = None) -> Case:
    model = to_onnx(estimator.fit(samples, targets), samples[:1], target_opset={"": 19, "ai.onnx.ml": 3})
    if isinstance(estimator, ensemble.RandomForestClassifier):
        # On a tied vote, ONNX Runtime's label depends on float32 rounding, so tied samples are excluded.
        probabilities = np.sort(estimator.predict_proba(samples))
        samples = samples[probabilities[:, -1] - probabilities[:, -2] > 1e-9]
    return Case(type(estimator).__name__, model, {"X": samples})


def generate_estimator_cases() -> Iterator[Case]:
    samples = sample_floats(60, 4)
    signal = samples @ make_f32(1, -2, 0.5, 0) + sample_floats(60) / 2
    for labels in (np.where(signal > 0, 7, 3), np.array(["low", "mid", "high"])[np.digitize(signal, [-0.6, 0.6])]):
        for classifier in (
            linear_model.LogisticRegression(),
            linear_model.RidgeClassifier(),
            svm.LinearSVC(),
            *(svm.SVC(kernel=kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")),
            svm.SVC(probability=True, random_state=0),
            tree.DecisionTreeClassifier(max_depth=3, random_state=0),
            ensemble.RandomForestClassifier(7, max_depth=3, random_state=0),
            ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0),
        ):
            yield make_estimator_case(classifier, samples, labels)
    for regressor in (linear_model.Ridge(), svm.SVR(), svm.OneClassSVM(), ensemble.GradientBoostingRegressor()):
        yield make_estimator_case(regressor, samples, signal)
    yield make_estimator_case(ensemble.RandomForestRegressor(3, random_state=0), samples, samples[:, :2])
    for norm in ("l1", "l2", "max"):
        yield make_estimator_case(preprocessing.Normalizer(norm), np.abs(samples))
    yield make_estimator_case(preprocessing.StandardScaler(), samples)
    yield make_estimator_case(preprocessing.Binarizer(threshold=0.25), samples)
    yield make_estimator_case(impute.SimpleImputer(), np.where(samples > 0.7, np.float32("nan"), samples))
    yield make_estimator_case(preprocessing.OneHotEncoder(sparse_output=False), sample_integers(np.int64, 0, 4, 20, 2))
    yield make_estimator_case(preprocessing.OrdinalEncoder(), np.array([["a", "é"], ["b", "c"], ["a", "c"]], object))


def generate_single_node_cases() -> Iterator[Case]:
    def make_case(op: str, *arguments: Any, **attributes: Any) -> Case:
        return make_node_case("ai.onnx.ml." + op, *arguments, **attributes)

    categories = {"cats_strings": ["a", "b"], "cats_int64s": [5, 9], "default_string": "?", "default_int64": -3}
    yield make_case("CategoryMapper", [np.array(["b", "z", "a"], object)], **categories)
    yield make_case("CategoryMapper", [make_i64(9, 1)], **categories)
    yield make_case(
        "LabelEncoder", [make_f32(1.5, np.nan, 2)], keys_floats=[np.nan, 1.5], values_strings=["none", "some"]
    )
    yield make_case("FeatureVectorizer", [sample_floats(2, 3), sample_floats(2, 2)], inputdimensions=[2, 4])
    yield make_case("ArrayFeatureExtractor", [sample_floats(5), make_i64(4, 0)])
    yield make_case("OneHotEncoder", [make_f32(1, 2, 5)], cats_int64s=[1, 5])
    for transform in ("SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"):
        weights = [*sample_floats(8).tolist(), 0.0, 0.0, 0.0, 0.0]
        options = {"coefficients": weights, "intercepts": [0.0] * 3, "post_transform": transform}
        yield make_case("LinearClassifier", [sample_floats(3, 4)], 2, classlabels_ints=[1, 2, 3], **options)
    ngrams = {"pool_strings": ["a", "b", "a", "b", "b", "c"], "ngram_counts": [0, 2], "ngram_indexes": [3, 0, 1, 2]}
    for mode in ("TF", "IDF", "TFIDF"):
        lengths = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 2, "weights": [0.5, 0.5, 0.5, 0.5]}
        yield make_node_case(
            "TfIdfVectorizer", [np.array([list("abacbc"), list("bbcaab")], object)], mode=mode, **ngrams, **lengths
        )


def generate_cases() -> Iterator[Case]:
    yield from generate_estimator_cases()
    yield from generate_single_node_cases()
