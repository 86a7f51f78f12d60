"""Tell a file's format from its first bytes, and name a format that is known but not read."""

import re

from covary.errors import CovaryError

SIGNATURE_BYTES = 512

_READ = {
    "Parquet": rb"PAR1",
    "Arrow": rb"ARROW1",
    "Arrow stream": rb"\xff\xff\xff\xff",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "SQLite": rb"SQLite format 3\x00",
    "SPSS": rb"\$FL[23]@\(#\)",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    # Before Stata 13: the release, the byte order and the file's type.
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "lzma": rb"\xfd7zXZ\x00",
    "bz2": rb"BZh[1-9]1AY&SY",
}

_UNPACK = "Unpack it first"
_NOT_READ = {
    rb"RD[ABX][23]\n|[BX]\n\x00{0,3}[\x02\x03]\x00": (
        "an R data file",
        "In R, save the table with arrow::write_parquet() or write.csv()",
    ),
    rb"\x80[\x02-\x05][\x95c(}\]]": (
        "a Python pickle",
        "Load it in Python if you trust it, and pass the table",
    ),
    rb"\x93NUMPY": ("a NumPy array", "Pass the result of numpy.load()"),
    rb"MATLAB [0-9.]+ MAT": ("a MATLAB file", "In MATLAB, save the table with writetable()"),
    rb"\x89HDF\r\n": (
        "an HDF5 or NetCDF file",
        "Open it with pandas.read_hdf() or xarray, and pass the table",
    ),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", "Open it with xarray, and pass the result of to_dataframe()"),
    rb".{8}DUCK.\x00\x00": ("a DuckDB database", "Pass a query, as duckdb.connect(path).sql(query)"),
    rb"\x00\x01\x00\x00Standard (Jet|ACE)": ("an Access database", "Export the table as CSV or Excel"),
    rb"ORC.{0,40}\x00": (
        "an ORC file",
        "Pass pyarrow.orc.read_table(path)",
    ),
    rb"Obj\x01": ("an Avro file", "Pass polars.read_avro(path)"),
    rb"FEA1\x00": ("a Feather file of version 1", "Pass pyarrow.feather.read_table(path)"),
    rb"[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{8}\x00\x00": ("a dBase table", "Export it as CSV"),
    rb"\x00{12}\xc2\xea\x81\x63": ("a SAS catalog of formats", "Name the sas7bdat file that holds the rows"),
    rb"\*\*COMPRESSED\*\* ": ("a SAS CPORT file", "In SAS, restore it with PROC CIMPORT"),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK),
    rb"7z\xbc\xaf\x27\x1c": ("a 7-Zip archive", _UNPACK),
    rb"Rar!\x1a\x07": ("a RAR archive", _UNPACK),
    rb".{257}ustar(\x00|  \x00)": ("a tar archive", _UNPACK),
    rb"%PDF-": ("a binary PDF document", "Copy its table to a spreadsheet, or ask for the data as CSV"),
}


def format_of(start: bytes) -> str:
    """The format that starts with these bytes, or else 'text'."""
    for name, signature in _READ.items():
        if re.match(signature, start, re.DOTALL):
            return name

    for signature, (description, remedy) in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise CovaryError(
                "It is {format}, which covary does not read. {remedy}.",
                code="unread_format",
                format=description,
                remedy=remedy,
            )
    return "text"
