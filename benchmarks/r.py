"""Peers that run in R. Each is timed inside R, on a table that is already loaded."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness import SelfTimed

_SERVE = 'input <- file("stdin", "r"); while (length(line <- readLines(input, 1))) eval(parse(text = line))'
_END = "<<end>>"


class RSession:
    """One R process that holds `frame` as `d`, with its text columns as factors.

    It needs `Rscript`, with data.table, jsonlite and the `packages`. Add `close` to a Race's cleanup.
    """

    def __init__(self, frame, *packages):
        if shutil.which("Rscript") is None:
            raise SystemExit("This case needs R: put Rscript on the path.")
        self._process = subprocess.Popen(
            ["Rscript", "-e", _SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        loading = "; ".join(f"library({name})" for name in ("data.table", "jsonlite", *packages))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            frame.write_csv(path)
            reading = f"d <- fread({json.dumps(str(path))}, stringsAsFactors = TRUE, data.table = FALSE)"
            self.run(f"suppressMessages({{{loading}}}); cores <- {os.cpu_count()}; {reading}")

    def run(self, code):
        """Run one line of R, and return the last line that it printed."""
        self._process.stdin.write(f'{code}; cat("\\n{_END}\\n"); flush(stdout())\n')
        self._process.stdin.flush()
        printed = []
        for line in self._process.stdout:
            if line.strip() == _END:
                return printed[-1] if printed else ""
            printed += line.strip().splitlines()
        raise RuntimeError(f"R stopped at: {code}")

    def peer(self, fit, answer="unname(coef(fit))"):
        """A runner that times the expression `fit`. Its answer is the expression `answer`, read from JSON."""

        def runner():
            timing = f"start <- Sys.time(); fit <- {fit}; seconds <- as.numeric(Sys.time() - start, 'secs')"
            seconds, value = json.loads(
                self.run(f"{timing}; cat(toJSON(list(seconds, {answer}), digits = NA))")
            )
            return SelfTimed(seconds[0], value)

        return runner

    def close(self):
        self._process.stdin.close()
        self._process.wait()
