"""Binary files, whole and damaged."""

import os
import pickle
import re
import sys
from pathlib import Path

import corrindex_rs as ci
import h5py
import ml_dtypes
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from cli_support import INDEX, A, B, C, posix_only, write_v73
from corrindex_rs._cli import formats
from safetensors.numpy import save_file


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


class TestFormats:
    def test_npy_is_memory_mapped(self):
        (matrix,) = formats.load(Path("a.npy"), None).content.arrays
        assert isinstance(matrix, np.memmap)

    @pytest.mark.parametrize(
        ("name", "save"),
        [
            ("x.npz", lambda name, arrays: np.savez_compressed(name, **arrays)),
            ("x.MAT", lambda name, arrays: scipy.io.savemat(name, arrays, appendmat=False)),
            ("x.safetensors", lambda name, arrays: save_file(arrays, name)),
        ],
    )
    def test_named_arrays(self, run, name, save):
        save(name, {"only": np.ascontiguousarray(B)})
        assert run.index(f"a.npy {name}") == INDEX
        save(name, {"first": A, "second": np.ascontiguousarray(B)})
        assert run.index(f"{name}:first {name}:second") == INDEX
        assert "first (8 x 3), second (8 x 3)." in run.refusal(f"a.npy {name}")
        assert "named 'third'; it has first (8 x 3), second" in run.refusal(f"a.npy {name}:third")

        whole = Path(name).read_bytes()
        for length in (0, 5, len(whole) // 2, len(whole) - 9):
            Path(name).write_bytes(whole[:length])
            assert f"{name}: " in run.refusal(f"a.npy {name}:second")

    def test_bfloat16(self, run):
        narrow = np.ascontiguousarray(B).astype(ml_dtypes.bfloat16)
        save_file({"decoder.weight": narrow}, "b.safetensors")
        assert run.index("a.npy b.safetensors") == ci.corr_index(A, narrow.astype(float))

    def test_float8_is_named(self, run):
        save_file({"W": A.astype(ml_dtypes.float8_e4m3fn)}, "b.safetensors")
        assert "'W' is quantised to F8_E4M3" in run.refusal("a.npy b.safetensors")

    def test_matlab_structs_cells_and_sparse_matrices(self, run):
        cells = np.empty(2, object)
        cells[:] = A, B
        fit = {"W": B, "note": "text"}
        scipy.io.savemat("x.mat", {"fit": fit, "U": cells, "S": scipy.sparse.csc_matrix(B)})
        assert "holds fit.W (8 x 3), U{1} (8 x 3), U{2} (8 x 3), S (8 x 3)." in run.refusal(
            "a.npy x.mat"
        )
        for name in ("fit.W", "U{2}", "S"):
            assert run.index(f"a.npy x.mat:{name}") == INDEX

    def test_matlab_v73(self, run):
        def fill(file):
            file["W"] = file["fit/W"] = file["#refs#/a"] = B.T
            file["U"] = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
            file["Z"] = np.rec.fromarrays([B.T, 2 * B.T], names="real,imag")
            sparse = scipy.sparse.csc_matrix(B)
            file["S/data"], file["S/ir"], file["S/jc"] = sparse.data, sparse.indices, sparse.indptr
            file["S"].attrs["MATLAB_sparse"] = 8
            file["note"] = np.uint16([[104], [105]])
            file["note"].attrs["MATLAB_class"] = np.bytes_("char")

        write_v73("x.mat", fill)
        names = ["S", "U{1}", "W", "Z", "fit.W"]
        assert f"holds {' (8 x 3), '.join(names)} (8 x 3)." in run.refusal("a.npy x.mat")
        for name in names:
            assert run.index(f"a.npy x.mat:{name}") == INDEX

    def test_several_names_are_a_cp_model(self, run):
        np.savez("x", A=A, B=B, C=C, D=A[:5], E=B[:5])
        found = run.json("x.npz:A,D x.npz:B,E --plot out.png")
        assert found["score"] == ci.match([A, A[:5]], [B, B[:5]]).score
        assert "one rank, but have 3, 4" in run.refusal("x.npz:A,C x.npz:A,C")
        assert "length 8 x 5" in run.refusal("x.npz:A,D a.npy")

    @posix_only
    def test_colons_in_file_and_array_names(self, run):
        np.save("C:\\12:30", A)
        np.savez("run:1", **{"kernel:0": B, "bias:0": A})
        assert run.index(r"'C:\12:30.npy' run:1.npz:kernel:0") == INDEX

    @pytest.mark.parametrize("name", ["x.npy", "x.npz", "p.npy", "p.npz", "p.mat", "p.pkl"])
    def test_nothing_is_unpickled(self, run, name):
        np.save("x", np.array([Trap()]))
        np.savez("x", np.array([Trap()]))
        if name.startswith("p"):
            Path(name).write_bytes(pickle.dumps(Trap()))
        message = run.refusal(f"a.npy {name}")
        assert f"{name}: " in message
        assert name.startswith("p") or "pickled" in message
        assert not Path("unpickled").exists()

    @pytest.mark.parametrize(
        ("array", "message"),
        [
            (np.where(np.eye(8, 3, -1), np.nan, 1), "NaN or infinite value at row 1, column 0"),
            (np.ones((2, 8, 3)), "shape (2, 8, 3)"),
            (np.ones((8, 0)), "shape (8, 0)"),
            (np.float64(1), "not a single number"),
            (np.array([["a"]]), "holds text"),
            (np.zeros((8, 3)), "nothing to compare"),
        ],
    )
    def test_arrays_that_are_not_components(self, run, array, message):
        np.save("bad", array)
        assert re.match(f"corrindex: bad.npy.*{re.escape(message)}", run.refusal("bad.npy bad.npy"))

    def test_files_that_cannot_be_read(self, run):
        Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-8])
        Path("folder.npy").mkdir()
        assert "cut.npy: is cut short" in run.refusal("a.npy cut.npy")
        assert "folder.npy: " in run.refusal("a.npy folder.npy")
        assert "absent.csv: No such file" in run.refusal("a.npy absent.csv")
        assert "b.npy: has no named arrays" in run.refusal("a.npy b.npy:W")

    @pytest.mark.parametrize(
        ("module", "line"),
        [
            ("scipy.io", "x.mat"),
            ("safetensors", "x.safetensors"),
            ("openpyxl", "x.xlsx"),
            ("h5py", "x.h5ad"),
            ("pyarrow.parquet", "x.parquet"),
            ("charset_normalizer", "x.csv"),
            ("matplotlib", "b.npy --plot p.png"),
        ],
    )
    def test_a_missing_library_is_named(self, run, monkeypatch, module, line):
        for name in [line] * line.startswith("x."):
            Path(name).write_bytes(b"\0")
        monkeypatch.setitem(sys.modules, module, None)
        assert f"pip install {module.partition('.')[0]}\n" in run.refusal(f"a.npy {line}")
