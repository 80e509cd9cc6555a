"""The station and its devices."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit

from crackscout import CrackscoutError, DeviceRow, enrol, fleet, mosquitto_passwords, revoke
from crackscout.gui import dialogs, jobs
from crackscout.gui.page import Page
from crackscout.gui.session import Session
from crackscout.gui.table import Table
from crackscout.gui.widgets import button, card, column, message, row, set_text
from crackscout.phrases import (
    DEVICE_HEADINGS,
    describe_device,
    describe_items,
    describe_mosquitto_reload,
)


class FleetPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.state, self.switch = message(2), button("", self._switch, "primary")
        self.address = QLineEdit(placeholderText="Leave empty for port 8883 of this computer")
        self.devices = Table(*DEVICE_HEADINGS)
        self.address.setToolTip("HOST:PORT to listen on, or mqtts://HOST:PORT to use your own Mosquitto")
        self._none = message(role="muted")
        self.switch.setMinimumWidth(160)  # as wide for both its texts
        drive = button("Receive from a USB drive…", self._receive_from_drive)
        station = card("Station", self.state, row(self.switch, self.address, drive, grow=self.address))
        actions = row(
            button("Enrol a device…", self._enrol),
            button("Revoke…", self._revoke),
            self._none,
            grow=self._none,
        )
        devices = card("Devices", self.devices, actions)
        self.setLayout(column(station, devices, margin=10, grow=devices))
        session.serving.changed.connect(self._show_state)
        self._show_state()

    def refresh(self) -> None:
        self.session.reads.run(partial(fleet, self.workspace), self._take, "devices")

    def _take(self, devices: list[DeviceRow]) -> None:
        self.devices.fill({device["name"]: describe_device(device) for device in devices})
        self._none.setText("" if devices else "Enrol each laptop or drone, and give it the file to open.")

    def _show_state(self) -> None:
        worker = self.session.serving
        self.switch.setText("Stop the station" if worker.is_busy else "Start the station")
        self.address.setEnabled(not worker.is_busy)
        if worker.is_busy:
            set_text(
                self.state, worker.last_warning or f"{worker.progress[0]}.", "danger" if worker.last_warning else "good"
            )
        else:
            set_text(self.state, "While it runs, devices send their frames here and fetch new models.", "muted")

    def _switch(self) -> None:
        if self.session.serving.is_busy:
            self.session.serving.stop()
            return
        address = self.address.text().strip() or None
        listen, broker = (None, address) if address and "://" in address else (address, None)
        self.session.serving.run("The station is starting", partial(jobs.serve_station, listen, broker))

    def _enrol(self) -> None:
        name = dialogs.ask_text(self, "Enrol a device", "Its name, such as laptop-1")
        if name and (file := dialogs.file_to_save(self, "Save its enrolment file", f"{name}.enrolment")):
            self._change(
                partial(enrol, self.workspace, name, file),
                f"Open {file.name} on {name}. Keep it as secret as a password.",
            )

    def _revoke(self) -> None:
        if not self.devices.chosen:
            raise CrackscoutError("choose a device first")
        name = self.devices.chosen[0]
        if dialogs.agrees(self, "Revoke", f"Shut {name} out? What it has delivered stays."):
            self._change(partial(revoke, self.workspace, name), f"Revoked {name}.")

    def _change(self, change: Callable[[], object], notice: str) -> None:
        def work() -> str:
            change()
            passwords = mosquitto_passwords(self.workspace)
            return f"{notice} {describe_mosquitto_reload(passwords)}" if passwords else notice

        self.session.writes.run(work, self.session.report)

    def _receive_from_drive(self) -> None:
        if folder := dialogs.folder(self, "Choose the USB drive"):
            job = jobs.call("receive_through_folder", folder, with_progress=True)
            self.session.chores.run(
                "Reading the drive", job, lambda items: self.session.report(f"Received {describe_items(items)}.")
            )
