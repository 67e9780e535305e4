"""Files that are never loaded, as loading them can run code, and the lines that convert them."""

import shlex
from pathlib import Path

from ..errors import CommandError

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
# How the formats start that are read under their own suffix.
_SIGNATURES = {
    b"\x1f\x8b": ".gz",
    b"\xfd7zXZ": ".xz",
    b"PK\x03\x04": ".xlsx, .npz or .zip",
    b"\x89HDF": ".h5",
    b"PAR1": ".parquet",
    b"ARROW1": ".feather",
    b"\x93NUMPY": ".npy",
    b"MATLAB ": ".mat",
}


def check_name(path: Path) -> None:
    """Raise if `path` is named as a pickle."""
    if kind := _KINDS.get(path.suffix.lower()):
        _refuse(path, *kind)


def check_content(data: bytes, path: Path) -> None:
    """Raise if what should be text is a pickle, or is of a format that needs its own suffix."""
    start = data[:200]
    if b"/data.pkl" in start or start.startswith(b"\x80\x02\x8a\x0a"):
        _refuse(path, *_OF_TORCH)
    if start[:1] == b"\x80" and start[1:2] in b"\x02\x03\x04\x05":
        _refuse(path, *_OF_PYTHON)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise CommandError(
            "is an Excel 97 or a password-protected workbook: save it as plain .xlsx"
        )
    for signature, suffix in _SIGNATURES.items():
        if start.startswith(signature) and b"\0" in start:
            raise CommandError(f"is not text, but seems to be a {suffix} file: name it so")


def _refuse(path: Path, kind: str, program: str, suffix: str) -> None:
    raise CommandError(
        f"is {kind}, and is never loaded, as that can run code. If you trust it, convert it with: "
        f"{program} {shlex.join([str(path), f'{path}{suffix}'])}"
    )
