"""Commands in processes of their own, which can be killed. Each is forked with torch already loaded."""

import io
import itertools
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
import traceback
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

from studyspec.audit.results.verdict import verdict
from studyspec.cli import main
from studyspec.plan.settings import STEP_KINDS, BaselineSettings
from support.cli import Outcome

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(
            f"studyspec.runtime.{kind.function.partition(':')[0]}"
            for kind in (*STEP_KINDS.values(), BaselineSettings)
        ),
        *(f"studyspec.runtime.{name}" for name in ("evaluation.network", "training.trial", "sources.read")),
        *(f"studyspec.workflow.{name}" for name in ("commands", "bars")),
        *(f"studyspec.audit.{name}" for name in ("reports.render", "results.tables")),
        *("studyspec.audit.results.database", "torch._dynamo", "unittest.mock"),
    ]
)


@contextmanager
def plain_reports():
    """A page of the verdict alone, in place of the typeset report."""

    def html_text(evidence):
        return "\n".join([*verdict(evidence), evidence.ledger.head])

    def write_report(evidence, html, pdf, note):
        html.parent.mkdir(exist_ok=True)
        for path in (html, pdf):
            path.with_suffix(".draft").write_text(html_text(evidence), encoding="utf-8")
            path.with_suffix(".draft").replace(path)

    render = "studyspec.audit.reports.render"
    with mock.patch.multiple(render, html_text=html_text, write_report=write_report, create=True):
        yield


class Child:
    """One command. It takes a snapshot after every training step.

    `signal_after` is a function's name, a number of calls to it, and the signal that then arrives.
    `disk` is a function's name, and the size in bytes that no file can pass once it is called.
    """

    def __init__(self, folder, *arguments, signal_after=None, disk=None):
        self._pipe, theirs = _FORKS.Pipe(duplex=False)
        self.process = _FORKS.Process(target=_run, args=(theirs, folder.path, arguments, signal_after, disk))
        self.process.start()
        theirs.close()
        self._pipe.recv()

    def outcome(self):
        """A killed command has the negative number of its signal, and no output."""
        try:
            return self._pipe.recv()
        except EOFError:
            self.process.join()
            return Outcome(self.process.exitcode, "", "")
        finally:
            self.process.join()


def _run(pipe, path, arguments, signal_after, disk):
    os.chdir(path)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in a terminal, whatever started the tests
    sys.argv, out, err = ["studyspec", *map(str, arguments)], io.StringIO(), io.StringIO()
    with ExitStack() as stack, redirect_stdout(out), redirect_stderr(err), plain_reports():
        stack.enter_context(mock.patch("studyspec.runtime.training.loop.SNAPSHOT_SECONDS", 0))
        if signal_after:
            stack.enter_context(_signalling(*signal_after))
        if disk:
            stack.enter_context(_filling(*disk))
        pipe.send("started")
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
        except BaseException:
            code = 1
            traceback.print_exc()
    pipe.send(Outcome(code, out.getvalue(), err.getvalue()))


def _signalling(name, count, number):
    real, calls = pkgutil.resolve_name(name), itertools.count(1)

    def signalling(*arguments, **options):
        result = real(*arguments, **options)
        if next(calls) == count:
            signal.raise_signal(number)
        return result

    return mock.patch(name, signalling)


def _filling(name, size):
    real = pkgutil.resolve_name(name)

    def filling(*arguments, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        return real(*arguments, **options)

    return mock.patch(name, filling)
