"""Each format means what its own library or specification says."""

import io
import re
import zipfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import xarray as xr
from cli_support import GENES, INDEX, SHUFFLE, A, B, offers

DAYS = pd.date_range("2020-01-01", periods=8)
# netCDF4 1.7 sets the shape of an array in place, which newer versions of NumPy deprecate.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:netCDF4")


@pytest.fixture(autouse=True)
def references(folder):
    pd.DataFrame(A, GENES).to_csv("genes.csv")
    pd.DataFrame(A, DAYS).to_csv("days.csv")


def names_in_b(run, line):
    found = run.json(line)
    assert found["corr_index"] == INDEX
    return [pair["b"] for pair in found["pairs"]]


class TestNetcdf:
    @staticmethod
    def array(matrix, **coordinates):
        return xr.DataArray(matrix, coordinates, ("x", "mode"), "W")

    @pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
    def test_every_version_whole_and_cut_short(self, run, version):
        self.array(B, x=GENES)[SHUFFLE].to_netcdf("b.nc", format=version)
        assert run.index("genes.csv b.nc") == INDEX
        Path("b.nc").write_bytes(Path("b.nc").read_bytes()[:-30])
        assert "is cut short" in run.refusal("genes.csv b.nc")

    @pytest.mark.parametrize("name", ["b.nc", "b.h5"])
    def test_packed_numbers(self, run, name):
        packing = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 9.0, "_FillValue": -999}
        np.save("packed", values := np.rint(4 * B) / 4)
        self.array(values).to_netcdf(name, engine="netcdf4", encoding={"W": packing})
        assert run.index(f"packed.npy {name}") == 0

    @pytest.mark.parametrize("mark", ["_FillValue", "missing_value", "valid_max", "unwritten"])
    def test_a_missing_cell_is_named(self, run, mark):
        with netCDF4.Dataset("b.nc", "w") as file:
            dimensions = file.createDimension("x", 8), file.createDimension("mode", 3)
            fill = 999.0 if mark == "_FillValue" else None
            variable = file.createVariable("W", "f8", dimensions, fill_value=fill)
            variable[:2], variable[3:] = B[:2], B[3:]
            if mark != "unwritten":
                variable[2] = 999.0
            if mark in ("missing_value", "valid_max"):
                variable.setncattr(mark, 999.0 if mark == "missing_value" else 500.0)
        assert "at row 2, column 0" in run.refusal("a.npy b.nc")

    @pytest.mark.parametrize("calendar", ["standard", "noleap"])
    def test_dates_join_whatever_day_they_count_from(self, run, calendar):
        for name, matrix, start in (("a", A, 1), ("b", np.r_[B[2:], A[:2]], 3)):
            units = {"units": f"days since 2020-01-0{start}", "calendar": calendar}
            self.array(matrix, x=("x", range(8), units)).to_netcdf(f"{name}.nc")
        np.savez("shared", a=A[2:], b=B[2:])
        expected = pytest.approx(run.index("shared.npz:a shared.npz:b"))
        assert run.index("a.nc b.nc --join inner") == expected
        assert run.index("days.csv b.nc --join inner") == expected

    def test_durations_join_whatever_their_unit(self, run):
        for name, matrix, units in (("a", A, "days"), ("b", B, "hours")):
            with netCDF4.Dataset(f"{name}.nc", "w") as file:
                dimensions = file.createDimension("x", 8), file.createDimension("mode", 3)
                file.createVariable("W", "f8", dimensions)[:] = matrix
                lags = file.createVariable("x", "i8", ("x",))
                lags[:] = np.arange(8) * (24 if units == "hours" else 1)
                lags.setncatts({"units": units, "dtype": "timedelta64[ns]"})
        assert run.index("a.nc b.nc") == INDEX

    def test_a_variable_of_dates_is_no_component(self, run):
        xr.Dataset({"W": self.array(B), "sampled": ("x", DAYS)}).to_netcdf("b.nc")
        assert run.index("a.npy b.nc") == INDEX

    def test_months_from_different_origins_do_not_join(self, run):
        for year in (2000, 2001):
            units = {"units": f"months since {year}-01-01"}
            self.array(A, x=("x", range(8), units)).to_netcdf(f"{year}.nc")
        assert run.index("2000.nc 2000.nc") == 0
        assert "none is shared" in run.refusal("2000.nc 2001.nc")

    def test_the_names_of_dimensions_show_a_transposed_square(self, run):
        self.array(A[:3]).to_netcdf("a.nc")
        self.array(A[:3]).T.to_netcdf("b.nc")
        assert "--rows-in 2" in offers(run.refusal("a.nc b.nc"))
        assert run.index("a.nc b.nc --rows-in 2") == 0

    def test_a_coordinate_without_an_index_labels_the_rows(self, run):
        self.array(B, gene=("x", GENES), length=("x", A[:, 0]))[SHUFFLE].to_netcdf("b.nc")
        assert run.index("genes.csv b.nc") == INDEX

    def test_groups_and_named_types(self, run):
        xr.Dataset(coords={"x": np.array(GENES)[SHUFFLE]}).to_netcdf("b.nc")
        with netCDF4.Dataset("b.nc", "a") as file:
            file.createCompoundType(np.dtype([("a", "f4"), ("b", "i4")]), "pair")
            file.createEnumType("u1", "flag", {"bad": 0, "good": 1})
            file.createDimension("mode", 3)
            file.createGroup("fit").createVariable("W", "f8", ("x", "mode"))[:] = B[SHUFFLE]
        assert run.index("genes.csv b.nc") == run.index("genes.csv b.nc:fit/W") == INDEX


class TestHdf5:
    def test_named_types_and_links_that_lead_nowhere_or_in_a_circle(self, run):
        with h5py.File("b.h5", "w") as file:
            file["fit/W"], file["kind"] = B, np.dtype("f4")
            file["fit/up"], file["gone"] = file["/"], h5py.SoftLink("/nowhere")
        assert run.index("a.npy b.h5") == INDEX

    def test_attributes_of_packing(self, run):
        with h5py.File("b.h5", "w") as file:
            file["W"] = B - 5
            file["W"].attrs["add_offset"] = 5.0
        assert run.index("a.npy b.h5") == INDEX

    @pytest.mark.parametrize("kind", ["f4", ">f8", "i2", "c16"])
    @pytest.mark.parametrize("chunks", [None, (3, 2)])
    @pytest.mark.parametrize("name", ["b.h5", "b.nc"])
    def test_a_fill_value_is_a_missing_cell(self, run, kind, chunks, name):
        np.save("whole", values := np.rint(9 * B))
        with h5py.File(name, "w") as file:
            fill = np.array(-9999, kind)
            dataset = file.create_dataset("W", B.shape, kind, chunks=chunks, fillvalue=fill)
            dataset[:2], dataset[3:] = values[:2].astype(kind), values[3:].astype(kind)
        assert re.search(
            r"W has its fill value, .*9999.* at \[2, 0\]", run.refusal(f"a.npy {name}")
        )
        with h5py.File(name, "r+") as file:
            file["W"][2] = values[2].astype(kind)
        assert run.index(f"whole.npy {name}") < 1e-12

    def test_a_fill_value_in_records(self, run):
        records = np.rec.fromarrays([np.array(GENES, "S"), *B.T], names="gene,u,v,w")
        fill = np.array((b"", 0, -9999, 0), records.dtype)
        with h5py.File("b.h5", "w") as file:
            file.create_dataset("fit", (9,), records.dtype, fillvalue=fill)[:8] = records
        assert "fit has its fill value, -9999.0, at [8]" in run.refusal("genes.csv b.h5")

    @pytest.mark.parametrize(
        "storage", [{}, {"chunks": (3, 2)}, {"chunks": (3, 2), "compression": "gzip"}]
    )
    @pytest.mark.parametrize("fill", [None, 0])
    def test_zeros_are_data_only_if_they_were_written(self, run, storage, fill):
        np.save("whole", values := np.r_[B[:6], np.zeros((2, 3))])
        with h5py.File("b.h5", "w") as file:
            dataset = file.create_dataset("W", B.shape, float, fillvalue=fill, **storage)
            if storage:
                dataset[:6] = values[:6]
        assert "W has cells that were never written" in run.refusal("a.npy b.h5")
        with h5py.File("b.h5", "r+") as file:
            file["W"][:] = values
        assert run.index("whole.npy b.h5") < 1e-28

    def test_a_virtual_dataset(self, run):
        layout = h5py.VirtualLayout(B.shape, float)
        with h5py.File("part.h5", "w") as file:
            layout[:] = h5py.VirtualSource(file.create_dataset("W", data=B))
        with h5py.File("b.h5", "w") as file:
            file.create_virtual_dataset("W", layout, fillvalue=-9999)
        assert run.index("a.npy b.h5") == INDEX
        Path("part.h5").unlink()
        assert "W has its fill value" in run.refusal("a.npy b.h5")

    def test_records(self, run):
        records = np.rec.fromarrays([np.array(GENES, "S"), *B.T], names="gene,u,v,w")[SHUFFLE]
        np.save("records", records)
        with h5py.File("b.h5", "w") as file:
            file["fit"] = records
        for name in ("b.h5", "records.npy"):
            assert names_in_b(run, f"genes.csv {name}") == list("vwu")

    @pytest.mark.parametrize("kind", [np.dtype("(3,)f8"), h5py.vlen_dtype("f8")])
    def test_a_list_in_each_row(self, run, kind):
        with h5py.File("b.h5", "w") as file:
            rows = file.create_dataset("W", (8,), kind)
            for at, row in enumerate(B):
                rows[at] = row
        assert run.index("a.npy b.h5") == INDEX

    def test_a_filter_that_is_absent_is_not_damage(self, run):
        with h5py.File("b.h5", "w") as file:
            options = {"chunks": B.shape, "compression": 32999, "allow_unknown_filter": True}
            file.create_dataset("W", B.shape, float, **options).id.write_direct_chunk((0, 0), b"x")
        assert "pip install hdf5plugin" in run.refusal("a.npy b.h5")


def write_pandas(blocks, index, kind="string"):
    """Write what ``to_hdf`` does, whose own library is not among the tests' requirements."""
    with h5py.File("b.h5", "w") as file:
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=len(blocks))
        group["axis0"], group["axis1"] = np.array(sorted("".join(blocks)), "S"), index
        group["axis1"].attrs["kind"] = np.bytes_(kind)
        for at, (names, values) in enumerate(blocks.items()):
            group[f"block{at}_items"] = np.array(list(names), "S")
            is_date = values.dtype.kind == "M"
            group[f"block{at}_values"] = values.view("i8") if is_date else values
            if is_date:
                group[f"block{at}_values"].attrs["value_type"] = np.bytes_(str(values.dtype))


class TestPandasHdf5:
    def test_columns_keep_their_order_and_dates_are_no_component(self, run):
        blocks = {"v": B[:, [1]], "uw": B[:, [0, 2]], "z": DAYS.to_numpy()[:, None]}
        write_pandas(blocks, np.array(GENES, "S"))
        assert names_in_b(run, "genes.csv b.h5") == list("vwu")
        assert [pair["a"] for pair in run.json("b.h5 a.npy")["pairs"]] == list("uvw")

    def test_identifiers_are_doubted_as_in_any_table(self, run):
        write_pandas({"uvw": B, "z": np.arange(100, 108)[:, None]}, np.array(GENES, "S"))
        assert offers(run.refusal("genes.csv b.h5"))[0] == "--drop 2:z"
        assert run.index("genes.csv b.h5 --drop z") == INDEX

    @pytest.mark.parametrize(("kind", "unit"), [("datetime64", "ns"), ("datetime64[us]", "us")])
    def test_an_index_of_dates(self, run, kind, unit):
        write_pandas({"uvw": B[SHUFFLE]}, DAYS.as_unit(unit).asi8[SHUFFLE], kind)
        assert run.index("days.csv b.h5") == INDEX

    def test_what_only_pandas_can_read_gets_the_line_that_converts_it(self, run):
        with h5py.File("b.h5", "w") as file:
            file.create_group("df").attrs["pandas_type"] = np.bytes_("frame_table")
        assert '.to_parquet(sys.argv[3])" b.h5 /df b.h5.parquet' in run.refusal("a.npy b.h5")


@pytest.mark.parametrize("is_missing", [False, True])
def test_an_anndata_frame_with_nullable_and_categorical_columns(run, is_missing):
    with h5py.File("b.h5ad", "w") as file:
        frame = file.create_group("varm/fit")
        frame.attrs.update({"encoding-type": "dataframe", "column-order": [*"uvw", "kind"]})
        frame["_index"], frame["u"], frame["w"] = np.array(GENES, "S"), B[:, 0], B[:, 2]
        frame["v/values"], frame["v/mask"] = B[:, 1], (np.arange(8) == 4) & is_missing
        frame["kind/categories"], frame["kind/codes"] = [10, 20], [0, 1, -1, 0] * 2
    if is_missing:
        assert "line 5, column 3, 'v': the value is missing" in run.refusal("genes.csv b.h5ad")
    else:
        assert names_in_b(run, "genes.csv b.h5ad") == list("vwu")


class TestArrow:
    def test_a_stream(self, run):
        table = pa.Table.from_pandas(pd.DataFrame(B, GENES).iloc[SHUFFLE])
        with pa.ipc.new_stream("b.arrow", table.schema) as writer:
            writer.write(table)
        assert run.index("genes.csv b.arrow") == INDEX

    @pytest.mark.parametrize(
        "kind", [pa.list_(pa.float64()), pa.large_list(pa.float64()), pa.list_(pa.float64(), 3)]
    )
    def test_a_column_of_lists(self, run, kind):
        vectors = pd.array(B.tolist(), pd.ArrowDtype(kind))
        frame = pd.DataFrame({"count": [7, 1] * 4, "word": GENES, "embedding": vectors})
        frame.iloc[SHUFFLE].to_parquet("b.parquet", index=False)
        assert "give b.parquet:embedding" in run.refusal("genes.csv b.parquet")
        assert run.index("genes.csv b.parquet:embedding") == INDEX
        assert run.index("genes.csv b.parquet --array embedding") == INDEX
        assert "it has embedding" in run.refusal("genes.csv b.parquet:vector")

    def test_the_columns_beside_the_lists(self, run):
        pd.DataFrame(B, GENES, list("uvw")).assign(e=list(A)).to_parquet("b.parquet")
        assert (
            run.index(f"genes.csv b.parquet {offers(run.refusal('a.npy b.parquet'))[0]}") == INDEX
        )

    @pytest.mark.parametrize(
        ("last", "message"),
        [([1.0], "row 2 has 1"), (None, "row 2 has 0"), ([1.0, None], "row 1, column 1")],
    )
    def test_lists_with_gaps(self, run, last, message):
        pq.write_table(pa.table({"e": [[0.5, 0.1], last]}), "b.parquet")
        assert message in run.refusal("b.parquet:e b.parquet:e")

    def test_sparse_vectors_are_not_taken_for_dense_ones(self, run):
        vectors = [{"indices": [at, at + 1, 9], "values": row} for at, row in enumerate(B.tolist())]
        pq.write_table(pa.table({"f": vectors}), "b.parquet")
        assert "holds sparse vectors" in run.refusal("a.npy b.parquet:f.values")

    def test_the_fields_of_a_struct_are_columns(self, run):
        pq.write_table(
            pa.table({"fit": [dict(zip("uvw", r, strict=True)) for r in B]}), "b.parquet"
        )
        assert names_in_b(run, "a.npy b.parquet") == ["fit.v", "fit.w", "fit.u"]


class TestWorkbooks:
    @staticmethod
    def save(rows, *merged):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save("b.xlsx")

    @pytest.mark.parametrize("outer", [list("ppppqqqq"), [2020] * 4 + [2021] * 4])
    def test_merged_labels(self, run, outer):
        index = pd.MultiIndex.from_arrays([outer, list("abcdabcd")], names=["group", "gene"])
        pd.DataFrame(A, index, list("xyz")).iloc[SHUFFLE].to_csv("a.csv")
        pd.DataFrame(B, index, list("uvw")).to_excel("b.xlsx")
        assert run.index("a.csv b.xlsx") == INDEX

    def test_merged_names_titles_and_notes(self, run):
        rows = [
            ["Loadings"],
            [],
            ["left", None, "right"],
            ["up", "down", "up"],
            *B.tolist(),
            ["By PCA."],
        ]
        self.save(rows, "A1:C1", "A3:B3", "A13:C13")
        assert names_in_b(run, "a.npy b.xlsx") == ["left down", "right up", "left up"]

    @pytest.mark.parametrize("numbers", [2, 0])
    def test_formulas_with_no_result(self, run, numbers):
        self.save([*row[:numbers], "=1+2"] for row in B.tolist())
        message = run.refusal("a.npy b.xlsx")
        assert "=1+2" in message
        assert "recalculate it and save it" in message

    @pytest.mark.parametrize("result", [0, 3])
    def test_a_stored_zero_is_no_result_until_a_spreadsheet_has_calculated(self, run, result):
        self.save([["x", "y"], [0.5, 0.1], ["=1+2", 0.7], [0.2, 0.3]])
        source = zipfile.ZipFile(io.BytesIO(Path("b.xlsx").read_bytes()))
        with source, zipfile.ZipFile("b.xlsx", "w") as target:
            for name in source.namelist():
                markup = (
                    source.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
                )
                target.writestr(name, markup.replace(b"<v></v>", b"<v>%d</v>" % result))
        np.save("expected", [[0.5, 0.1], [3, 0.7], [0.2, 0.3]])
        if result:
            assert run.index("expected.npy b.xlsx") == 0
        else:
            assert "'=1+2' has no stored result" in run.refusal("expected.npy b.xlsx")


def test_matrix_market_after_a_byte_order_mark(run):
    scipy.io.mmwrite("b.mtx", B)
    Path("b.mtx").write_bytes(b"\xef\xbb\xbf" + Path("b.mtx").read_bytes())
    assert run.index("a.npy b.mtx") == INDEX


@pytest.mark.parametrize(
    ("name", "start", "advice"),
    [
        ("x.npz", b"\x93NUMPY\x01\0", "seems to be a .npy file"),
        ("x.h5", b"CDF\x01\0", "seems to be a .nc file"),
        ("x.feather", b"PAR1\0", "seems to be a .parquet file"),
        ("x.xlsx", b"\xd0\xcf\x11\xe0\0", "save it as plain .xlsx"),
        ("x.ods", b"PK\x03\x04\0", "save it as .xlsx"),
        ("x.hdf", b"\x0e\x03\x13\x01\0", "h4toh5"),
        ("x.mat", b"Octave-1-L\0", "save -v7"),
        ("x.mat", b"\x89HDF\r\n\x1a\n\0", "save -v7"),
        ("x.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("x.json", b"[[", "pandas.read_json"),
        ("x.dta", b"<stata_dta>\0", "pandas.read_stata"),
    ],
)
def test_a_file_of_another_format_is_not_called_damaged(run, name, start, advice):
    Path(name).write_bytes(start + b"x" * 200)
    message = run.refusal(f"a.npy {name}")
    assert advice in message
    assert "damaged" not in message
