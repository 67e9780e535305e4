"""Workbooks, data frames, HDF5, sparse and compressed files, shards and CP models."""

import bz2
import gzip
import json
import pickle
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import corrindex_rs as ci
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow.feather
import pytest
import scipy.io
import scipy.sparse
from cli_support import GENES, INDEX, SHUFFLE, A, B, write_v73
from safetensors.numpy import save_file

SHUFFLED = pd.DataFrame(B, pd.Index(GENES, name="gene"), list("uvw")).iloc[SHUFFLE]
NAMES = np.array(SHUFFLED.index, "S")
WEIGHTS = np.array([2.0, 0, -1])


@pytest.fixture(autouse=True)
def reference(folder):
    pd.DataFrame(A, GENES).to_csv("a.csv")


def workbook(name):
    with pd.ExcelWriter(name) as book:
        pd.DataFrame(["Read me first"]).to_excel(
            book, sheet_name="Notes", header=False, index=False
        )
        SHUFFLED.to_excel(book, sheet_name="Fit", startrow=3, startcol=1)
        book.sheets["Fit"]["A1"] = "Loadings, run 3"
        book.sheets["Fit"]["B14"] = "Rotation converged in 3 iterations."


def annotated(name):
    with h5py.File(name, "w") as file:
        file["var/symbol"], file["var/means"], file["varm/PCs"] = NAMES, np.ones(8), SHUFFLED
        file["var"].attrs["_index"] = "symbol"


def pandas_hdf5(name):
    with h5py.File(name, "w") as file:
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
        group["axis1"], group["block0_values"] = NAMES, SHUFFLED
        group["block0_items"] = np.array(list("uvw"), "S")


def netcdf(name):
    with h5py.File(name, "w") as file:
        file["W"], file["gene"] = SHUFFLED, NAMES
        file["W"].dims[0].attach_scale(file["gene"])


LABELLED = {
    "b.xlsx": workbook,
    "b.parquet": SHUFFLED.to_parquet,
    "plain.parquet": SHUFFLED.reset_index().to_parquet,
    "b.feather": lambda name: pyarrow.feather.write_feather(SHUFFLED, name),
    "long.parquet": SHUFFLED.reset_index().melt("gene").to_parquet,
    "b.h5ad": annotated,
    "b.h5": pandas_hdf5,
    "b.nc": netcdf,
    "b.npz": lambda name: np.savez(name, data=SHUFFLED, index=NAMES, columns=list("uvw")),
    **dict.fromkeys(["b.csv.gz", "b.tsv.bz2", "b.csv.xz", "b.zip"], SHUFFLED.to_csv),
}


@pytest.mark.parametrize("name", LABELLED)
def test_labels_are_read_and_joined(run, name):
    LABELLED[name](name)
    assert run.index(f"a.csv {name}") == INDEX
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    assert f"{name}: is cut short" in run.refusal(f"a.csv {name}")


def test_an_index_of_numbers_is_labels_in_parquet(run):
    labels = np.random.default_rng(0).random(8)
    pd.DataFrame(A, labels, list("xyz")).to_parquet("a.parquet")
    pd.DataFrame(B, labels, list("uvw")).iloc[SHUFFLE].to_parquet("b.parquet")
    assert run.index("a.parquet b.parquet") == INDEX


def test_a_sheet_is_chosen_by_name(run):
    with pd.ExcelWriter("x.xlsx") as book:
        for name, matrix in (("Run 1", A), ("Run 2", B)):
            pd.DataFrame(matrix).to_excel(book, sheet_name=name)
    assert "holds Run 1, Run 2." in run.refusal("a.npy x.xlsx")
    assert run.index("'x.xlsx:Run 1' 'x.xlsx:Run 2'") == INDEX


def test_a_formula_without_a_value_is_missing(run):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [0.5, 0.1], ["=A2", 0.7], [0.2, 0.3]]:
        book.active.append(row)
    book.save("x.xlsx")
    assert "line 3, column 1, 'a': the value is missing" in run.refusal("x.xlsx x.xlsx")


def test_anndata_has_labels_for_cells_and_genes(run):
    sparse = scipy.sparse.csr_array(SHUFFLED.T)
    with h5py.File("x.h5ad", "w") as file:
        file["obs/_index"], file["var/_index/values"] = np.array(list("uvw"), "S"), NAMES
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(sparse, part)
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": sparse.shape})
    found = run.json("a.csv x.h5ad:X --rows-in 2")
    assert (found["corr_index"], [pair["b"] for pair in found["pairs"]]) == (INDEX, list("vwu"))


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.coo_array])
def test_matrix_market(run, convert):
    scipy.io.mmwrite("b.mtx", convert(B))
    Path("b.mtx.gz").write_bytes(gzip.compress(Path("b.mtx").read_bytes()))
    assert run.index("a.npy b.mtx") == run.index("a.npy b.mtx.gz") == INDEX


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_sparse_npz_is_one_matrix(run, layout):
    scipy.sparse.save_npz("b.npz", scipy.sparse.coo_array(B).asformat(layout))
    assert run.index("a.npy b.npz") == INDEX
    assert "has no named arrays" in run.refusal("a.npy b.npz:data")


def test_pickled_labels_need_an_answer(run):
    np.savez("b.npz", data=B.T, index=[1, 2, 3], columns=np.array(GENES, object))
    assert "pass --labels auto,no for going by position" in run.refusal("a.csv b.npz --rows-in 2")
    assert run.index("a.csv b.npz --rows-in 2 --labels auto,no") == INDEX


def test_shards_are_found_through_their_index(run):
    Path("model").mkdir()
    save_file({"W": np.ascontiguousarray(B)}, "model/1.safetensors")
    shards = {"W": "1.safetensors", "V": "2.safetensors"}
    Path(index := "model/model.safetensors.index.json").write_text(
        json.dumps({"weight_map": shards})
    )
    assert run.index(f"a.npy {index}:W") == INDEX
    assert "2.safetensors, which is missing" in run.refusal(f"a.npy {index}:V")
    assert "is an input" in run.refusal(f"a.npy {index}:W --output model/1.safetensors")


def write_structs(name, version):
    """Save the ktensor K, and the struct array fit."""
    if version == 5:
        cells, fit = np.empty(2, object), np.array([(A,), (B,)], [("W", object)])
        cells[:] = B, B[:5]
        scipy.io.savemat(name, {"K": {"lambda": WEIGHTS[:, None], "u": cells}, "fit": fit})
        return

    def fill(file):
        def references(*matrices):
            stored = (file.create_dataset(f"#refs#/{id(m)}{len(file)}", data=m.T) for m in matrices)
            return np.array([[dataset.ref] for dataset in stored], h5py.ref_dtype)

        file["K/lambda"], file["K/u"] = WEIGHTS[None], references(B, B[:5])
        file["K/u"].attrs["MATLAB_class"] = np.bytes_("cell")
        file["K"].attrs.update(MATLAB_class=np.bytes_("ktensor"), MATLAB_object_decode=2)
        file["fit/W"] = references(A, B)

    write_v73(name, fill)


@pytest.mark.parametrize("version", [5, 7.3])
def test_ktensors_and_struct_arrays_have_the_same_names_in_both_versions(run, version):
    write_structs("x.mat", version)
    np.savez("a", A=A, B=A[:5])
    assert "holds K, fit(1).W (8 x 3), fit(2).W (8 x 3)." in run.refusal("a.npy x.mat")
    assert (
        run.index("'x.mat:fit(1).W' 'x.mat:fit(2).W'") == run.index("a.npy x.mat:K.u{1}") == INDEX
    )
    expected = ci.match([A, A[:5]], (WEIGHTS, [B, B[:5]]))
    for name in ("K", "K.lambda,K.u{1},K.u{2}", "K.u,K.lambda"):
        found = run.json(f"a.npz:A,B x.mat:{name}")
        assert (found["score"], found["dead_b"]) == (pytest.approx(expected.score), [1])


def test_the_sign_of_a_weight_counts(run):
    np.savez("x", A=A, B=B, w=[1, -1, 1])
    signs = [pair["correlation"] for pair in run.json("x.npz:A,B x.npz:w,A,B")["pairs"]]
    assert signs == pytest.approx([1, -1, 1])


def test_matlabs_ascii_files_are_text(run):
    np.savetxt("b.mat", B)
    assert run.index("a.npy b.mat") == INDEX


@pytest.mark.parametrize("name", ["b b.pkl", "b.bin"])
def test_the_line_that_converts_a_pickle_works(run, name):
    Path(name).write_bytes(pickle.dumps(SHUFFLED))
    message = run.refusal(f"a.csv '{name}'")
    assert "is a Python pickle" in message
    subprocess.check_call([sys.executable, *shlex.split(message.partition("with: python")[2])])
    assert run.index(f"a.csv '{name}.csv'") == INDEX


def test_the_line_that_converts_a_checkpoint_works(run):
    torch = pytest.importorskip("torch")
    torch.save({"W": torch.tensor(B.T, requires_grad=True).T, "step": 3}, "b.pt")
    message = run.refusal("a.npy b.pt:W")
    subprocess.check_call([sys.executable, *shlex.split(message.partition("with: python")[2])])
    assert run.index("a.npy b.pt.safetensors:W") == INDEX


def test_a_file_under_another_name_is_recognised(run):
    with zipfile.ZipFile("model.bin", "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    assert "is a PyTorch checkpoint" in run.refusal("a.npy model.bin")
    SHUFFLED.to_parquet("b.csv")
    assert "seems to be a .parquet file" in run.refusal("a.npy b.csv")


@pytest.mark.parametrize(("name", "module"), [("x.csv.gz", gzip), ("x.csv.bz2", bz2)])
def test_text_that_expands_without_end_is_refused(run, monkeypatch, name, module):
    monkeypatch.setattr("corrindex_rs._cli.formats.text.MOST_BYTES", 1 << 20)
    Path(name).write_bytes(module.compress(b"0,1\n" * 2**18) * 5000)
    assert "expands past the limit" in run.refusal(f"a.npy {name}")


def test_arrays_that_expand_without_end_are_refused(run):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("W", (10**5, 10**4), float, compression="gzip")
    assert "expands to 7.5 GB, which is past the limit" in run.refusal("a.npy x.h5")


def test_a_sparse_file_stays_sparse(run):
    rows = np.arange(3000) * 100_003
    matrix = scipy.sparse.coo_array((np.ones(3000), (rows, np.arange(3000))), (400_000_000, 3000))
    scipy.sparse.save_npz("huge.npz", matrix)
    scipy.sparse.save_npz("reversed.npz", matrix.tocsc()[:, ::-1])
    found = run.json("huge.npz reversed.npz --metric pearson --plot pairs.png")
    assert (found["score"], found["pairs"][0]["b"]) == (1, 2999)
    assert run.json("huge.npz reversed.npz --metric euclidean --plot pairs.png")["score"] == 1
    assert len(run.json("huge.npz --top 1 --drop 1")["pairs"]) == 2999
    matrix.data[5] = np.inf
    scipy.sparse.save_npz("huge.npz", matrix)
    assert "row 500015, column 5" in run.refusal("huge.npz reversed.npz")
