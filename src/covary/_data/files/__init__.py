"""Table files as people save them: reading, with a record of each decision, and writing."""

from covary._data.files.options import ReadOptions
from covary._data.files.read import read_table, scan_table
from covary._data.files.record import Reading
from covary._data.files.write import check_table_name, write_table

__all__ = ["ReadOptions", "Reading", "check_table_name", "read_table", "scan_table", "write_table"]
