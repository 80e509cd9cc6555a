"""Two themes: black on white with heavy lines for sunlight, and a dark one."""

from dataclasses import asdict, dataclass

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

# Over photographs, so the same in both themes.
DETECTION, LABEL, CORRECTED, CHOSEN, REJECTED, UNCERTAIN = (
    "#ff3b30",
    "#00e5ff",
    "#ff9f0a",
    "#ffee00",
    "#b8bec7",
    "#d000ff",
)
CONFIRMED = "#30d158"
STATE_COLOURS = {
    "unreviewed": DETECTION,
    "confirmed": CONFIRMED,
    "rejected": REJECTED,
    "doubtful": CORRECTED,
    "outvoted": CORRECTED,
}
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # apart for the colour-blind too


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    text: str
    muted: str
    line: str
    accent: str
    on_accent: str
    danger: str
    good: str
    line_px: int
    weight: int


THEMES = {
    "Sunlight": Theme(
        "#ffffff", "#f0f2f5", "#000000", "#3d434b", "#1b1f24", "#0040c1", "#ffffff", "#b00000", "#00602a", 2, 500
    ),
    "Dark": Theme(
        "#16191d", "#23282f", "#eef1f5", "#a4adb9", "#454d58", "#5aa9ff", "#06121f", "#ff8078", "#5fd68b", 1, 400
    ),
}
_SHEET = """
* {{ font-size: 14px; font-weight: {weight} }}
QPushButton, QComboBox, QLineEdit, QAbstractSpinBox {{ min-height: 36px }}
QPushButton, QLineEdit {{ padding: 0 12px; border: {line_px}px solid {line}; border-radius: 6px; background: {panel} }}
QLineEdit {{ background: {window}; padding: 0 8px }}
QComboBox {{ min-height: 40px; padding-left: 8px }}
QComboBox QLineEdit, QAbstractSpinBox QLineEdit {{ border: none; padding: 0; min-height: 0 }}
QComboBox QAbstractItemView::item, QMenu::item {{ min-height: 36px; padding: 0 16px }}
QMenu::item:selected {{ background: {accent}; color: {on_accent} }}
QPushButton:hover, QPushButton:focus, QLineEdit:focus {{ border-color: {accent} }}
QPushButton:checked, QPushButton[role="primary"] {{ background: {accent}; color: {on_accent}; border-color: {accent} }}
QPushButton[role="primary"] {{ font-weight: 600 }}
QPushButton:disabled {{ background: {window}; color: #7b838e; border-color: rgba(123, 131, 142, 90) }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 4px }}
QPushButton[role="page"] {{ min-height: 48px; border: none; text-align: left }}
QPushButton[role="page"]:!checked {{ background: transparent }}
QFrame[role="panel"] {{ background: {panel} }}
QFrame[role="card"] {{ border: {line_px}px solid {line}; border-radius: 8px }}
QLabel[role="title"] {{ font-size: 26px; font-weight: 600 }}
QLabel[role="heading"] {{ font-size: 17px; font-weight: 600 }}
QLabel[role="muted"] {{ color: {muted} }}
QLabel[role="group"] {{ color: {muted}; font-size: 12px; padding: 10px 0 2px 8px }}
QLabel[role="field"] {{ min-height: 40px; max-height: 40px }}
QLabel[role="good"] {{ color: {good}; font-weight: 600 }}
QLabel[role="danger"] {{ color: {danger}; font-weight: 600 }}
QTableView, QListView, QPlainTextEdit {{ border: {line_px}px solid {line}; border-radius: 4px }}
QTableView::item {{ padding-left: 4px }}
QTableView::item:selected {{ background: {accent}; color: {on_accent} }}
QListWidget::item {{ min-height: 32px }}
QHeaderView::section {{ background: {panel}; border: none; padding: 6px; font-weight: 600 }}
QProgressBar {{ border: 1px solid {line}; border-radius: 3px; background: {window}; max-height: 10px }}
QProgressBar::chunk {{ background: {accent} }}
QCheckBox::indicator {{ width: 24px; height: 24px }}
QCheckBox::indicator:unchecked {{ width: 20px; height: 20px; border: 2px solid {muted}; border-radius: 4px }}
QCheckBox:disabled {{ color: #7b838e }}
QScrollBar:vertical {{ width: 20px }}
"""


def current() -> Theme:
    application = QApplication.instance()
    return THEMES[application.property("theme") or "Sunlight"] if application else THEMES["Sunlight"]


def apply(name: str) -> None:
    application, theme, palette, roles = QApplication.instance(), THEMES[name], QPalette(), QPalette.ColorRole
    assert isinstance(application, QApplication)
    for colour, members in {
        theme.window: (roles.Window, roles.Base, roles.ToolTipBase),
        theme.panel: (roles.Button, roles.AlternateBase),
        theme.text: (roles.WindowText, roles.Text, roles.ButtonText, roles.ToolTipText),
        theme.accent: (roles.Highlight, roles.Link),
    }.items():
        for role in members:
            palette.setColor(role, QColor(colour))
    palette.setColor(roles.HighlightedText, QColor(theme.on_accent))
    palette.setColor(roles.PlaceholderText, QColor(theme.muted))
    application.setProperty("theme", name)
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_SHEET.format(**asdict(theme)))
