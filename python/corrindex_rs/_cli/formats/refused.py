"""Files that are not read, such as pickles, which can run code; and how to convert them."""

import re
from pathlib import Path

from ..errors import CommandError
from ..shell import as_typed

_TORCH = (
    "import sys, torch, safetensors.torch as s; "
    "d = torch.load(sys.argv[1], 'cpu', weights_only=True); "
    "d = d.get('state_dict', d) if isinstance(d, dict) else {'W': d}; "
    "s.save_file({k: v.detach().contiguous().clone() for k, v in d.items() if torch.is_tensor(v)}, "
    "sys.argv[2])"
)
_PICKLE = (
    "import sys, joblib, pandas; d = joblib.load(sys.argv[1]); "
    "pandas.DataFrame(d.components_.T if hasattr(d, 'components_') else d).to_csv(sys.argv[2])"
)
_R = "a <- commandArgs(TRUE); write.csv(as.matrix(unclass(%s)), a[2])"

# What each kind of file is, the program that converts it, and the suffix of the result.
_OF_TORCH = "a PyTorch checkpoint, which is a pickle", f'python -c "{_TORCH}"', ".safetensors"
_OF_PYTHON = "a Python pickle", f'python -c "{_PICKLE}"', ".csv"
_KINDS = {
    **dict.fromkeys((".pt", ".pth", ".ckpt"), _OF_TORCH),
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), _OF_PYTHON),
    ".rds": ("an R object", f"Rscript -e '{_R % 'readRDS(a[1])'}'", ".csv"),
    **dict.fromkeys(
        (".rda", ".rdata"), ("an R workspace", f"Rscript -e '{_R % 'get(load(a[1])[1])'}'", ".csv")
    ),
}
_OF_STATISTICS = "import sys, pandas; pandas.read_%s(sys.argv[1]).to_csv(sys.argv[2], index=False)"
# pandas' reader for the data files of Stata, SPSS and SAS.
_STATISTICS = {".dta": "stata", ".sav": "spss", ".sas7bdat": "sas"}
_OF_JSON = (
    "import sys, pandas; pandas.read_json(sys.argv[1], precise_float=True).to_csv(sys.argv[2])"
)
_OTHER_WORKBOOKS = ".ods", ".xlsb", ".numbers"
_OCTAVE_ADVICE = "load it in Octave, and write it again with save -v7"
_OCTAVE_VARIABLE = re.compile(r"^# name: .*\n# type: (.*)\n# (\w+)", re.M)

SIGNATURE_BYTES = 200
_NETCDF = [".nc", ".nc4", ".nc3", ".cdf", ".netcdf"]
# How the formats start that are read under their own suffix.
_SIGNATURES = {
    b"\x1f\x8b": [".gz"],
    b"\xfd7zXZ": [".xz"],
    b"PK\x03\x04": [".xlsx", ".npz", ".zip", ".xlsm"],
    b"\x89HDF": [".h5", ".hdf5", ".hdf", ".he5", ".h5ad", *_NETCDF],
    b"CDF": _NETCDF,
    b"PAR1": [".parquet", ".pq"],
    b"ARROW1": [".feather", ".arrow", ".arrows", ".ipc"],
    b"\x93NUMPY": [".npy"],
    b"MATLAB ": [".mat"],
}
# How the formats start that are not read, and what to do with each.
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "is an Excel 97 or a password-protected workbook: save it as plain .xlsx",
    b"\x0e\x03\x13\x01": "is HDF4, which is not read: convert it with h4toh5",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard: expand it with unzstd",
    b"Octave-1-": f"is in Octave's binary format: {_OCTAVE_ADVICE}",
    b"version https://git-lfs": "is only a pointer of Git LFS: fetch the file with git lfs pull",
}


def check_name(path: Path) -> None:
    """Raise if `path` is named as a pickle, or as another format that is not read."""
    suffix = path.suffix.lower()
    if kind := _KINDS.get(suffix):
        _refuse(path, *kind)
    if suffix in _OTHER_WORKBOOKS:
        raise CommandError("is a kind of workbook that is not read: save it as .xlsx")
    if suffix == ".json" and not path.name.lower().endswith(".index.json"):
        arguments = as_typed([str(path), f"{path}.csv"])
        raise CommandError(
            f'is JSON, which is not read: convert it with: python -c "{_OF_JSON}" {arguments}'
        )


def check_content(data: bytes, path: Path, expected: str = "text") -> None:
    """Raise if a file starts as a pickle does, or as another format than the `expected` one."""
    start = data[:SIGNATURE_BYTES]
    if b"/data.pkl" in start or start.startswith(b"\x80\x02\x8a\x0a"):
        _refuse(path, *_OF_TORCH)
    if start[:1] == b"\x80" and start[1:2] in b"\x02\x03\x04\x05" and expected != ".safetensors":
        _refuse(path, *_OF_PYTHON)
    for signature, message in _UNREAD.items():
        if start.startswith(signature):
            raise CommandError(message)
    if b"\0" not in start:
        return
    if reader := _STATISTICS.get(path.suffix.lower()):
        arguments = as_typed([str(path), f"{path}.csv"])
        raise CommandError(
            "is a statistics program's data file, which is not read: convert it with: "
            f'python -c "{_OF_STATISTICS % reader}" {arguments}'
        )
    for signature, suffixes in _SIGNATURES.items():
        if not start.startswith(signature) or expected.lower() in suffixes:
            continue
        if expected == ".mat" and suffixes[0] in (".gz", ".h5"):
            raise CommandError(f"is in a format of Octave's own: {_OCTAVE_ADVICE}")
        likely = " or ".join(suffixes[:3]) if suffixes[0] == ".xlsx" else suffixes[0]
        raise CommandError(f"is not {expected}, but seems to be a {likely} file: name it so")


def check_octave_text(text: str) -> None:
    """Raise if Octave has saved anything but one plain matrix, which alone reads as a table."""
    if "# name: " not in text[:1000]:
        return
    # Under other types, the numbers are a diagonal, a range or the indices of a sparse matrix.
    variables = _OCTAVE_VARIABLE.findall(text)
    if variables and variables not in ([("matrix", "rows")], [("float matrix", "rows")]):
        raise CommandError(
            f"is in Octave's text format, and holds more than one plain matrix: {_OCTAVE_ADVICE}"
        )


def _refuse(path: Path, kind: str, program: str, suffix: str) -> None:
    raise CommandError(
        f"is {kind}, and is never loaded, as that can run code. If you trust it, convert it with: "
        f"{program} {as_typed([str(path), f'{path}{suffix}'])}"
    )
