"""A device and a station talking in memory, on a clock that the test turns."""

import itertools

import crackscout
from crackscout_edge.system.errors import LinkError
from crackscout_sync.device import DeviceSession
from crackscout_sync.enrolment import enrolment_of
from crackscout_sync.messages import Chunk
from crackscout_sync.outbox import Outbox
from crackscout_sync.reception import Reception


def joined(station, root, name="drone", settings=""):
    root.mkdir(exist_ok=True)
    (root / "settings.toml").write_text(settings)
    device = crackscout.Workspace(root)
    crackscout.enrol(station, name, root.with_suffix(".json"), ["127.0.0.1"])
    crackscout.join(device, root.with_suffix(".json"))
    return device


class Conversation:
    def __init__(self, device, station, *, everything=False):
        self.outbox, self.enrolment = Outbox(device, everything), enrolment_of(device)
        self.reception, self.now = Reception(station), 0.0
        self.chunks, self.errors = [], []
        self.session = DeviceSession(self.outbox, self.enrolment, self.now)

    def step(self, up=lambda envelope: [envelope], down=lambda envelope: [envelope]):
        """One round trip. `up` and `down` turn each message into those that arrive."""
        self.now += 0.5
        try:
            sent = list(self.session.outgoing(self.now))
            self.chunks += [(message, len(data)) for message, data in sent if isinstance(message, Chunk)]
            answers = [self.reception.answer(self.enrolment.device, each) for envelope in sent for each in up(envelope)]
            for answer in itertools.chain.from_iterable(map(down, answers)):
                self.session.receive(answer, self.now + 0.1)
        except LinkError as error:
            self.errors.append(str(error))
            self.cut()

    def cut(self):
        self.session.close()
        self.session = DeviceSession(self.outbox, self.enrolment, self.now)

    def finish(self):
        self.session.report_now()
        for _ in range(2000):
            self.step()
            if self.session.is_idle:
                self.session.close()
                return self
        raise AssertionError(f"it never finished: {self.errors[-3:]}")

    def order(self, kind):
        return list(dict.fromkeys(chunk.item.id for chunk, _ in self.chunks if chunk.item.kind == kind))
