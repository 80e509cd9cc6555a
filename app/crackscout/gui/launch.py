"""Starting the app, and changing its workspace."""

import gc
import signal
import sys
from pathlib import Path
from types import TracebackType

import platformdirs
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from crackscout import CrackscoutError, Workspace, is_workspace
from crackscout.gui import theme
from crackscout.gui.window import Window
from crackscout.gui.worker_process import describe_error


class App:
    """Shows one window at a time. The simulated flight has a workspace of its own, apart from real data."""

    def __init__(self, workspace: Workspace, preferences: QSettings, simulation: Path) -> None:
        self._own, self._preferences, self._simulation = workspace, preferences, simulation
        name = preferences.value("theme")
        theme.apply(str(name) if name in theme.THEMES else "Sunlight")
        self.window = self._window(workspace, is_simulated=False)
        self.window.show()

    def report(self, _: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        """Shows an error of the UI thread as all others are shown."""
        if isinstance(error, Exception):
            self.window.session.problem.emit(describe_error(error))
        else:
            self.window.close()

    def _window(self, workspace: Workspace, *, is_simulated: bool) -> Window:
        window = Window(workspace, self._preferences, is_simulated=is_simulated)
        window.session.workspace_wanted.connect(self._change)
        return window

    def _change(self, root: Path | None, is_simulated: bool) -> None:
        if root and not is_workspace(root) and any(root.iterdir()):
            raise CrackscoutError(f"{root} is neither a workspace nor empty")
        self._own = Workspace(root) if root else self._own
        old, self.window = (
            self.window,
            self._window(Workspace(self._simulation) if is_simulated else self._own, is_simulated=is_simulated),
        )
        self.window.restoreGeometry(old.saveGeometry())
        self.window.show()
        old.close()
        old.deleteLater()
        if is_simulated:
            self.window.frames.intake.simulate()


def tune_interpreter() -> None:
    sys.setswitchinterval(0.0005)  # each call into Qt hands the interpreter to a reading thread, for this long
    gc.freeze()  # or each full collection would walk every imported module, with all threads stopped
    gc.set_threshold(10_000)  # or a table of thousands of findings sets off full collections as it arrives


def launch(workspace: Workspace) -> int:
    application = QApplication(["crackscout"])
    simulation = platformdirs.user_cache_path("crackscout", appauthor=False) / "simulated-flight" / "workspace"
    app = App(workspace, QSettings("crackscout", "crackscout"), simulation)
    tune_interpreter()
    sys.excepthook = app.report
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: app.window.close())
    return application.exec()
