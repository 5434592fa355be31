import pytest

from hubkit import HubkitWarning
from hubkit.cli._main import build_parser


def parse(words):
    command, *rest = words.split()
    return build_parser().commands[command].parse_intermixed_args(rest)


@pytest.mark.parametrize(
    "words",
    [
        "compare a.csv b.csv --test c.csv --test d.csv",
        "compare a.csv --labels b.txt --labels=c.txt",
        "analyze a.csv --queries b.csv --queries c.csv",
        "audit a.npy --truth b.csv --truth c.csv",
    ],
)
def test_a_second_input_file_is_refused(words):
    with pytest.raises(ValueError, match="more than once, but takes one file"):
        parse(words)


def test_of_another_flag_the_last_wins_with_a_warning():
    with pytest.warns(HubkitWarning) as caught:
        args = parse("compare a.csv --folds 3 --n-splits 4 --report a.html --report b.html")

    assert (args.n_splits, args.report) == (4, "b.html")
    assert [str(each.message).split()[0] for each in caught] == ["--n-splits", "--report"]
