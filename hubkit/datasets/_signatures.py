"""The formats that a file's first bytes give away, whatever it is called."""

import re

HEAD_BYTES = 264  # as far as tar's signature

# The usual suffix, what messages call such a file, and how it starts. Each pattern takes in a
# byte or word that no table starts with: PAR1 alone could be the name of a column.
_SIGNATURES = (
    (".gz", "a gzip archive", rb"\x1f\x8b\x08"),
    (".bz2", "a bzip2 archive", rb"BZh[1-9]1AY&SY"),
    (".xz", "an xz archive", rb"\xfd7zXZ\x00"),
    (".zst", "a Zstandard archive", rb"\x28\xb5\x2f\xfd"),
    (".zip", "a zip archive", rb"PK\x03\x04"),
    (".z", "a Unix compress (.Z) archive", rb"\x1f\x9d[\x89-\x90]"),
    (".7z", "a 7-Zip archive", rb"7z\xbc\xaf\x27\x1c"),
    (".rar", "a RAR archive", rb"Rar!\x1a\x07"),
    (".lz4", "an LZ4 archive", rb"\x04\x22\x4d\x18"),
    (".tar", "a tar archive", rb".{256}\x00ustar"),
    (".npy", "a NumPy array", rb"\x93NUMPY"),
    (".mat", "a MATLAB file", rb"MATLAB \d\.\d MAT-file"),
    (".parquet", "a Parquet file", rb"PAR1\x15"),
    (".h5", "an HDF5 file", rb"\x89HDF\r\n\x1a\n"),
    (".safetensors", "a safetensors file", rb'.{4}\x00{4}\{"'),
    (".faiss", "a faiss index", rb"I[A-Za-z][A-Za-z0-9]{2}..\x00\x00"),
    (".pkl", "a Python pickle", rb"\x80[\x02-\x05][^\x00]"),
    (".feather", "an Arrow or Feather file", rb"ARROW1\x00|FEA1\x00"),
    (".arrows", "an Arrow stream", rb"\xff{4}...\x00.\x00{3}"),
    (".avro", "an Avro file", rb"Obj\x01"),
    (".orc", "an ORC file", rb"ORC[\x00-\x08\x11]|ORC\n[\x00-\x1f]{2}"),
    (".nc", "a NetCDF file", rb"CDF[\x01\x02\x05]"),
    (".idx", "an IDX file, as MNIST has", rb"\x00\x00[\x08-\x0e][\x01-\x04]\x00"),
    (".sqlite", "an SQLite database", rb"SQLite format 3\x00"),
    (".xls", "an Excel 97 (.xls) or encrypted Office file", rb"\xd0\xcf\x11\xe0"),
    (".rdata", "an R data file", rb"RD[ABX][23]\n[ABX]\n"),
    (".rds", "an R data (.rds) file", rb"X\n\x00\x00\x00[\x02\x03]"),
    (".sav", "an SPSS file", rb"\$FL[23]@\(#\)"),
    (".dta", "a Stata file", rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00"),
    (".sas7bdat", "a SAS file", rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}"),
    (".pdf", "a PDF document", rb"%PDF-\d"),
    (".rtf", "a rich text (RTF) document", rb"\{\\rtf"),
    (".png", "an image", rb"\x89PNG\r\n|\xff\xd8\xff"),
)
# Formats that are zip archives, by a member that each has.
_ZIPPED = (
    (".xlsx", "an Excel workbook", r"xl/workbook\.xml"),
    (".xlsb", "a binary Excel (.xlsb) workbook", r"xl/workbook\.bin"),
    (".docx", "a Word document", r"word/document\.xml"),
    (".ods", "an OpenDocument file", r"META-INF/manifest\.xml"),
    (".pt", "a PyTorch file", r"[^/]+/data\.pkl"),
)
# Text that says what it is: Matrix Market, ARFF and .ts or the comments that they open with, and
# what a failed download leaves.
DECLARED_TEXT = re.compile(
    rb"(?i)(\xef\xbb\xbf)?\s*"
    rb"(%[^\x00]{8}|@relation\s|@problemname\s|<!doctype html|<html|version https://git-lfs)"
)
FORMAT_NAMES = {suffix: name for suffix, name, _ in _SIGNATURES + _ZIPPED}
FORMAT_NAMES[".npz"] = "an archive of NumPy arrays"


def suffix_of_bytes(head: bytes) -> str | None:
    return next((suffix for suffix, _, start in _SIGNATURES if re.match(start, head, re.S)), None)


def suffix_of_zip(members: list[str]) -> str:
    if all(name.endswith(".npy") for name in members):
        return ".npz"
    for suffix, _, member in _ZIPPED:
        if len(members) > 1 and any(re.fullmatch(member, name) for name in members):
            return suffix
    return ".zip"
