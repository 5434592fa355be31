"""Folds, comparisons and significance tests."""

from hubkit.evaluation._compare import compare
from hubkit.evaluation._comparison import Comparison
from hubkit.evaluation._methods import DEFAULT_METHODS, default_methods, default_scores
from hubkit.evaluation._problems import named_datasets
from hubkit.evaluation._storage import add_exactness
from hubkit.evaluation._tuners import Scorer
from hubkit.evaluation.statistics._order import order_warning
from hubkit.evaluation.statistics._ranking import Ranking, rank
from hubkit.evaluation.statistics._significance import (
    CORRECTIONS,
    TIE_DECIMALS,
    BayesianTest,
    TTest,
    bayesian_t_test,
    check_level,
    corrected_t_test,
)
from hubkit.evaluation.statistics._summary import RunName
from hubkit.scores import BUILT_IN, SCORE_NAMES, SCORES, Score, check_scoring

__all__ = [
    "BUILT_IN",
    "CORRECTIONS",
    "DEFAULT_METHODS",
    "SCORES",
    "SCORE_NAMES",
    "TIE_DECIMALS",
    "BayesianTest",
    "Comparison",
    "Ranking",
    "RunName",
    "Score",
    "Scorer",
    "TTest",
    "add_exactness",
    "bayesian_t_test",
    "check_level",
    "check_scoring",
    "compare",
    "corrected_t_test",
    "default_methods",
    "default_scores",
    "named_datasets",
    "order_warning",
    "rank",
]
