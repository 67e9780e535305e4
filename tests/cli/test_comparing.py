"""The options, the joining of files, and the results."""

import io
import re

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from cli_support import GENES, INDEX, SHUFFLE, A, B, C, offers, rows_of


class TestTwoFiles:
    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"metric": "pearson"},
            {"metric": "spearman"},
            {"metric": "euclidean"},
            {"method": "greedy"},
            {"method": "linprog"},
            {"threshold": 0.97},
        ],
    )
    def test_the_result_is_the_librarys(self, run, options):
        found = run.json("b.npy c.npy " + " ".join(f"--{k} {v}" for k, v in options.items()))
        expected, metric = ci.match(B, C, **options), options.get("metric", "cosine")
        assert found["corr_index"] == ci.corr_index(
            B, C, metric=metric.replace("euclidean", "cosine")
        )
        assert found["score"] == expected.score
        pairs = expected.to_frame().assign(correlation=expected.correlation)
        pairs = pairs.assign(distance=expected.distance).dropna(axis=1)
        assert found["pairs"] == pairs.to_dict("records")
        assert found["unmatched_b"] == expected.unmatched_b.tolist()

    def test_a_negative_correlation_is_shown(self, run):
        expected = np.diag(ci.correlation(A, B[:, [1, 2, 0]]))
        assert re.search(
            rf"2 +0 +{-expected[2]:.4f} +{expected[2]:.4f}\n", run("a.npy b.npy --output t.csv")
        )
        assert pd.read_csv("t.csv").correlation.tolist() == pytest.approx(expected)
        assert [pair["correlation"] for pair in run.json("a.npy b.npy")["pairs"]] == pytest.approx(
            expected
        )
        assert "correlation" not in run("a.npy a.npy")

    def test_a_phase_is_shown(self, run):
        np.save("turned", 1j * A)
        assert run.json("a.npy turned.npy --output t.csv")["pairs"][0][
            "correlation"
        ] == pytest.approx([0, 1])
        assert complex(rows_of("t.csv")[1][3]) == pytest.approx(1j)

    def test_signs_can_count(self, run):
        found = run.json("a.npy b.npy --signed --threshold -1 --plot p.png")
        assert found["score"] == ci.match(A, B, signed=True, threshold=-1).score < 0.9

    def test_the_index_alone_is_exact(self, run):
        assert run.index("a.npy b.npy") == ci.corr_index(A, B)
        assert run.json("a.npy b.npy --index-only").keys() == {"files", "corr_index"}

    def test_options_may_stand_between_files(self, run):
        assert run.index("a.npy --metric cosine b.npy") == INDEX

    def test_rows(self, run):
        np.savez("rows", a=A.T, b=B.T)
        assert run.index("rows.npz:a rows.npz:b --rows") == INDEX

    def test_a_vector_is_one_component(self, run):
        np.savez("x", a=A[:, 0], b=B[:, 0], row=A[:, :1].T)
        expected = ci.corr_index(A[:, 0], B[:, 0])
        assert run.index("x.npz:a x.npz:b") == run.index("x.npz:a x.npz:b --rows") == expected
        assert run.index("x.npz:row x.npz:b --rows") == expected
        assert "pass --rows" in run.refusal("x.npz:row x.npz:row")

    def test_dead_components_and_no_pairs(self, run):
        np.save("dead", np.c_[np.zeros(8), B])
        out = run("a.npy dead.npy --threshold 1")
        assert "No pairs." in out
        assert "Unmatched in B: 1, 2, 3\nDead in B, so left out: 0\n" in out

    def test_a_long_table_keeps_the_best_and_the_worst(self, run):
        wide = np.random.default_rng(1).standard_normal((50, 200))
        np.savez("wide", a=wide, b=wide + np.linspace(0, 1, 200) * wide[::-1])
        out = run("wide.npz:a wide.npz:b --output pairs.csv")
        shown = [float(value) for value in re.findall(r"^\d+ +\d+ +(\S+)$", out, re.MULTILINE)]
        every = sorted(pd.read_csv("pairs.csv").similarity.round(4), reverse=True)
        assert (len(every), shown) == (200, every[:10] + every[-10:])
        assert "180 more" in out

    def test_repeated_and_empty_names_can_be_told_apart(self, run):
        pd.DataFrame(A, columns=["x", "", "x"]).to_csv("a.csv", index=False)
        assert [pair["a"] for pair in run.json("a.csv b.npy")["pairs"]] == ["x [0]", "[1]", "x [2]"]


class TestManyFiles:
    def test_the_result_is_the_librarys(self, run):
        found, runs = run.json("a.npy b.npy c.npy --output all.csv"), [A, B, C]
        assert found["corr_index"] == ci.pairwise(runs).tolist()
        assert found["score"] == ci.pairwise(runs, measure="score").tolist()
        assert found["stability"] == ci.consensus(runs).stability.tolist()
        partners = sorted(found["partners"], key=lambda places: places[2])
        assert partners == [[0, 1, 0], [1, 2, 1], [2, 0, 2], [None, None, 3]]
        header, *rows = rows_of("all.csv")
        assert header == ["stability", "a.npy", "b.npy", "c.npy", "silhouette"]
        assert [float(row[0]) for row in rows] == found["stability"]
        assert [float(row[-1]) for row in rows] == found["silhouette"]
        assert found["silhouette"] == ci.consensus(runs).silhouette.tolist()

    def test_the_report_has_silhouettes_and_one_group(self, run):
        report, found = run("a.npy b.npy c.npy"), ci.consensus([A, B, C])
        assert "The files form one group." in report
        table = report.split("stability  silhouette  in 1")[1].splitlines()[1:]
        assert [line.split()[1] for line in table] == [f"{value:.4f}" for value in found.silhouette]

    def test_distinct_solutions_are_listed_as_groups(self, run):
        rng, groups = np.random.default_rng(0), [1, 0, 0, 1, 0, 0, 1]
        runs = rng.standard_normal((2, 40, 3))[groups] + 0.01 * rng.standard_normal((7, 40, 3))
        for at, matrix in enumerate(runs):
            np.save(f"run{at}.npy", matrix)
        np.save("stack.npy", runs)
        files = " ".join(f"run{at}.npy" for at in range(7))
        assert run.json(files)["groups"] == run.json("stack.npy")["groups"] == groups
        report = run(f"{files} --aligned out")
        assert "The files form 2 groups" in report
        assert "group  size  files\n0      4     2, 3, 5, 6\n1      3     1, 4, 7\n" in report
        assert "The mean that is written is that of group 0." in report
        assert "group  size  runs\n0      4     1, 2, 4, 5\n1      3     0, 3, 6\n" in run(
            "stack.npy"
        )

    def test_the_index_alone_takes_a_metric(self, run):
        table = np.loadtxt(io.StringIO(run("a.npy b.npy c.npy --index-only --metric spearman")))
        assert np.array_equal(table, ci.pairwise([A, B, C], metric="spearman"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "two or more files"),
        ("a.npy", "two or more files"),
        ("a.npy ''", "a file name is empty"),
        ("a.npy b.npy --what", "--what"),
        ("a.npy b.npy --method best", "greedy"),
        ("a.npy b.npy --threshold nan", "'nan' is not a similarity"),
        ("a.npy b.npy --threshold 80", "'80' is not a similarity"),
        ("a.npy b.npy --threshold -0.5", "only with --signed"),
        ("a.npy b.npy --signed --index-only", "--signed"),
        ("a.npy b.npy --rows-in 3", "from 1 to 2"),
        ("a.npy b.npy --rows --rows-in 1", "leave it out"),
        ("a.csv b.csv --labels some", "'some' is not a count"),
        ("a.npy b.npy --header yes", "--header is for text tables"),
        ("a.csv b.csv --labels yes,no,no", "3 answers for 2 files"),
        ("a.csv b.csv --decimal dot", "'dot' is not point, comma or auto"),
        ("a.npy b.npy --plot out.xyz", "out.xyz"),
        ("a.npy b.npy --output -", "--json"),
        ("a.npy b.npy --index-only --output pairs.csv", "--output"),
        ("a.npy b.npy --index-only --plot out.png", "--plot"),
        ("a.npy b.npy --index-only --threshold 0", "--threshold"),
        ("a.npy b.npy --index-only --metric euclidean", "--metric euclidean"),
        ("a.npy b.npy c.npy --method greedy", "--method is for two files"),
    ],
)
def test_an_option_works_or_is_refused(run, line, message):
    assert message in run.refusal(line, status=2)


class TestJoining:
    @pytest.mark.parametrize(
        ("left", "right"),
        [
            (GENES, GENES),
            (range(8), range(8)),
            (range(1, 9), range(1, 9)),
            (pd.Index(range(400, 408), name="nm"), pd.Index(np.arange(400.0, 408), name="nm")),
            ([10**17 + at for at in range(8)],) * 2,
        ],
        ids=["words", "pandas' numbers", "R's numbers", "400 and 400.0", "long identifiers"],
    )
    @pytest.mark.parametrize("in_rows", [False, True])
    def test_shuffled_rows_are_joined_by_label(self, run, left, right, in_rows):
        a, b = pd.DataFrame(A, left, list("xyz")), pd.DataFrame(B, right, list("uvw")).iloc[SHUFFLE]
        (a.T if in_rows else a).to_csv("a.csv")
        (b.T if in_rows else b).to_csv("b.csv")
        found = run.json("a.csv b.csv" + " --rows" * in_rows)
        assert found["corr_index"] == INDEX
        assert [pair["a"] + pair["b"] for pair in found["pairs"]] == ["xv", "yw", "zu"]

    @pytest.mark.parametrize("labels", [GENES, range(1, 9), list("aabbccdd")])
    def test_row_numbers_and_no_labels_go_by_position(self, run, labels):
        pd.DataFrame(A).to_csv("a.csv")
        pd.DataFrame(B, labels).to_csv("b.csv")
        assert run.index("a.csv b.csv") == run.index("a.npy b.csv") == INDEX

    @pytest.mark.parametrize(
        ("left", "right", "message"),
        [
            (GENES, [*GENES[:7], "new"], "only a.csv has 'g7'; only b.csv has 'new'"),
            (list("aabbccdd"), list("abcdabcd"), "a.csv repeats 'a'"),
            (pd.RangeIndex(8, name="day"), pd.RangeIndex(1, 9, name="day"), "only a.csv has '0'"),
        ],
    )
    def test_labels_that_do_not_fit(self, run, left, right, message):
        pd.DataFrame(A, left).to_csv("a.csv")
        pd.DataFrame(B, right).to_csv("b.csv")
        assert message in run.refusal("a.csv b.csv")

    def test_shuffled_row_numbers_do_not_go_by_position(self, run):
        pd.DataFrame(B).iloc[SHUFFLE].to_csv("b.csv")
        assert "b.csv: is numbered out of order (3, 0, 7" in run.refusal("a.npy b.csv")

    def test_many_files(self, run):
        for name, matrix, order in (("a", A, range(8)), ("b", B, SHUFFLE), ("c", C, SHUFFLE[::-1])):
            pd.DataFrame(matrix, GENES).iloc[list(order)].to_csv(f"{name}.csv")
        assert np.allclose(run.json("a.csv b.csv c.csv")["corr_index"], ci.pairwise([A, B, C]))
        assert "c.npy has no row labels" in run.refusal("a.csv b.csv c.npy")

    def test_lengths_that_differ(self, run):
        np.savez("other", short=B[:5], turned=B.T)
        assert "pass --rows" in run.refusal("a.npy other.npz:short")
        assert "may be transposed" in run.refusal("a.npy other.npz:turned")
        assert "leave out --rows" in run.refusal("a.npy c.npy --rows")

    def test_the_other_file_settles_a_doubtful_header(self, run):
        counts = (10 * A).astype(int)
        pd.DataFrame(counts).to_csv("counts.csv", index=False)
        assert run.index("counts.csv b.npy") == pytest.approx(ci.corr_index(counts, B))
        assert "--header 1 for a header" in run.refusal("counts.csv counts.csv")

    def test_an_inferred_header_settles_nothing(self, run):
        mixtures = np.array([[0, 1], [0.5, 0.5], [0.25, 0.75], [0.9, 0.1]])
        np.savetxt("a.txt", mixtures, "%g")
        np.savetxt("b.txt", mixtures[:, ::-1], "%g")
        assert "a.txt: line 1" in run.refusal("a.txt b.txt")
        assert run.index("a.txt b.txt --header no") == 0

    def test_the_suggested_option_leaves_other_files_alone(self, run):
        np.savetxt("a.txt", A)
        np.savetxt("b.txt", np.c_[400:408, B])
        message = run.refusal("a.txt b.txt")
        assert message.startswith("corrindex: b.txt: column 1")
        assert run.index("a.txt b.txt " + re.search(r"(--\S+ \S+) for labels", message)[1]) == INDEX


class TestLabelsThatCannotBeJoined:
    @pytest.mark.parametrize("join", ["exact", "inner", "outer"])
    @pytest.mark.parametrize(
        ("labels", "cause"),
        [(["G0", "G1", *GENES[2:]], "letter case"), (list("stuvwxyz"), "none is shared")],
    )
    def test_going_by_position_is_offered(self, run, join, labels, cause):
        pd.DataFrame(A, GENES).to_csv("a.csv")
        pd.DataFrame(B, labels).to_csv("b.csv")
        message = run.refusal(f"a.csv b.csv --join {join}")
        assert cause in message
        assert offers(message) == ["--join position"]
        assert run.index("a.csv b.csv --join position") == INDEX

    def test_it_is_not_offered_where_the_labels_show_another_order(self, run):
        pd.DataFrame(A, GENES).to_csv("a.csv")
        pd.DataFrame(B, GENES).rename(str.upper).iloc[SHUFFLE].to_csv("b.csv")
        assert "position" not in run.refusal("a.csv b.csv")

    def test_too_few_rows_are_left(self, run):
        pd.DataFrame(A, GENES).to_csv("a.csv")
        pd.DataFrame(B, GENES)[:2].to_csv("b.csv")
        assert "too few" in run.refusal("a.csv b.csv --join inner --metric pearson")

    def test_row_numbers_after_a_filter_are_labels(self, run):
        pd.DataFrame(A)[:6].to_csv("a.csv")
        pd.DataFrame(A)[2:].to_csv("b.csv")
        assert run.index(f"a.csv b.csv {offers(run.refusal('a.csv b.csv'))[0]}") == 0


class TestWideTables:
    PROGRAMS = np.random.default_rng(0).gamma(0.3, size=(2, 4, 120))

    @pytest.mark.parametrize("suffix", ["tsv", "npy"])
    def test_the_command_asks_and_warns_of_nothing(self, run, suffix):
        for name, matrix in zip("ab", self.PROGRAMS, strict=True):
            pd.DataFrame(matrix, range(1, 5)).add_prefix("gene").to_csv(f"{name}.tsv", sep="\t")
            np.save(name, matrix)
        line, (a, b) = f"a.{suffix} b.{suffix}", self.PROGRAMS
        assert offers(run.refusal(line)) == ["--rows", "--columns"]
        assert run.index(f"{line} --rows") == pytest.approx(ci.corr_index(a.T, b.T))
        assert len(run.json(f"{line} --columns")["pairs"]) == 120
        assert len(run.json(f"{line} --metric euclidean")["pairs"]) == 120

    def test_other_doubts_are_part_of_the_one_question(self, run):
        for name, matrix in zip("ab", self.PROGRAMS, strict=True):
            np.savetxt(f"{name}.txt", np.c_[range(1, 5), matrix])
        first = offers(run.refusal("a.txt b.txt"))[0]
        assert first == "--rows --labels 1"
        a, b = self.PROGRAMS
        assert run.index(f"a.txt b.txt {first}") == pytest.approx(ci.corr_index(a.T, b.T))

    def test_a_dictionary_and_a_catalogue_get_no_question(self, run):
        wide = np.random.default_rng(0).standard_normal((32, 400))
        np.save("dictionary", wide)
        np.savetxt("catalogue.txt", wide[:8])
        assert run.index("dictionary.npy dictionary.npy") == 0
        assert len(run.json("a.npy catalogue.txt")["pairs"]) == 3


class TestDistances:
    @pytest.fixture(autouse=True)
    def points(self, folder):
        np.savez("x", a=[[1, 5, 9]], b=[[90, 20, 50]], c=[[2, 6, 10]])

    def test_the_report_leads_with_them(self, run):
        report = run("x.npz:a x.npz:b --metric sqeuclidean").splitlines()
        assert report[3].startswith("Mean distance  48.3333")
        assert report[5].split() == ["A", "B", "distance", "similarity"]
        assert [line.split()[2] for line in report[6:9]] == ["19", "45", "81"]
        assert run.json("x.npz:a x.npz:b --metric sqeuclidean")["mean_distance"] == pytest.approx(
            145 / 3
        )

    def test_so_does_that_of_many_files(self, run):
        line = "x.npz:a x.npz:b x.npz:c --metric sqeuclidean"
        assert run(line).splitlines()[4].startswith("Pairwise mean distance")
        assert run.json(line)["mean_distance"][0] == pytest.approx([0, 145 / 3, 1])

    def test_no_pairs_have_no_distance(self, run):
        line = "a.npy b.npy --metric euclidean --threshold 1"
        assert "No pairs." in run(line)
        assert run.json(line)["mean_distance"] is None

    def test_many_draws_are_held_against_the_most_central(self, run):
        draws = np.random.default_rng(0).normal([1, 5, 9], 0.1, (101, 1, 3))
        np.save("draws", draws)
        line = "draws.npy --metric sqeuclidean"
        assert run(line).splitlines()[2].startswith("Mean distance to the most central")
        found = run.json(line)
        expected = abs(draws - draws[found["medoid"]]).mean((1, 2))
        assert found["distance_to_medoid"] == pytest.approx(expected)
