import contextlib
import io
import json
import sys
from dataclasses import dataclass

import pytest
from structlog.testing import capture_logs

from dlos.app import main
from dlos.features.doctor import command as doctor


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def command():
    """Runs the command line in this process, which spares each call its imports."""

    def run(*arguments, **variables):
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            patch.setattr(sys, "argv", ["dlos", *map(str, arguments)])
            # Later tests would log into a closed stream.
            for module in (main, doctor):
                patch.setattr(module, "configure_logs", lambda **_: None)
            for name, value in variables.items():
                patch.setenv(name, str(value))
            with capture_logs():
                status = main.main()
        return Ran(status, out.getvalue(), err.getvalue())

    return run
