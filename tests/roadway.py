"""Simulated drives with scattered defects, their true quantities, and a model that gives their true boxes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

import crackscout
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.ingest.tracks.formats import read_track
from crackscout_edge.pipeline.scan import Scanner, ScanOptions
from crackscout_edge.pipeline.video import scan_videos
from crackscout_edge.system.progress import no_progress
from crackscout_models.families import find_bundle
from crackscout_models.synthetic import drive as simulated
from crackscout_models.synthetic.roadway import Defect

NUMBER_BITS = 12  # each picture shows its own number in the sky


def quantities_of(defect):
    along, across, is_wheel_path = defect.to_m - defect.from_m, defect.right_m - defect.left_m, abs(defect.left_m) > 0.5
    return {
        "longitudinal crack": {f"longitudinal_{'' if is_wheel_path else 'non_'}wheel_path_m": along},
        "transverse crack": {"transverse_count": 1, "transverse_m": across},
        "alligator crack": {"fatigue_m2": along * across},
        "patch": {"patch_count": 1, "patch_m2": along * across},
        "pothole": {"pothole_count": 1, "pothole_m2": along * across * np.pi / 4},
    }[defect.name]


def scatter(rng, length_m):
    """Each kind in turn, with none within 4 m of a multiple of 50 m."""
    defects, at_m = [], 8.0
    sizes = [("pothole", 0.7, 0.6), ("longitudinal crack", 11, 0.06), ("transverse crack", 0.1, 2.4)]
    sizes += [("patch", 2.5, 1.2), ("pothole", 0.8, 0.7), ("alligator crack", 6, 1.1), ("longitudinal crack", 7, 0.06)]
    while at_m < length_m - 8:
        name, *size = sizes[len(defects) % len(sizes)]
        along, across = np.array(size) * rng.uniform(0.8, 1.2, 2)
        middle = 0 if name == "transverse crack" or len(defects) % 7 == 6 else rng.choice([-0.85, 0.85])
        if at_m % 50 > 4 and at_m % 50 + along < 46:
            defects.append(Defect(name, at_m, at_m + along, middle - across / 2, middle + across / 2))
            at_m += along
        at_m += rng.uniform(1.5, 4)
    return defects


@dataclass(frozen=True)
class Drive(simulated.Drive):
    """Has defects scattered by its seed, and bare surroundings."""

    repaired: tuple[str, ...] = ()  # classes that are left out

    def __post_init__(self):
        scattered = scatter(np.random.default_rng(self.seed), self.length_m)
        object.__setattr__(self, "defects", tuple(item for item in scattered if item.name not in self.repaired))

    def picture(self, number):
        image = cv2.warpPerspective(self.plan, self.plan_to_picture(number), self.size, borderValue=(75, 105, 50))
        far = self.to_picture(number) @ [0, self.chainages[number] + (-25 if self.is_reversed else 25), 1]
        image[: max(0, int(far[1] / far[2]))] = 170, 195, 225
        image[:8] = (
            np.repeat(number >> np.arange(NUMBER_BITS) & 1, -(-self.size[0] // NUMBER_BITS))[: self.size[0], None] * 255
        )
        return image

    def boxes(self, number):
        """Of each defect, as far as it is in the picture and within 14 m."""
        at_m, found = self.chainages[number], []
        sight = sorted(at_m + (-1 if self.is_reversed else 1) * ahead_m for ahead_m in (0.5, 14))
        for item in self.defects:
            if (from_m := max(item.from_m, sight[0])) < (to_m := min(item.to_m, sight[1])):
                across, along = np.meshgrid(*[np.linspace(-1, 1, 41)] * 2)
                inside = np.hypot(across, along) <= (1 if item.name == "pothole" else 2)
                points = np.column_stack(
                    [
                        np.interp(across[inside], [-1, 1], [item.left_m, item.right_m]),
                        np.interp(along[inside], [-1, 1], [from_m, to_m]),
                    ]
                )
                points = cv2.perspectiveTransform(points[None], self.to_picture(number))[0]
                if len(points := points[((points >= 0) & (points <= self.size)).all(axis=1)]) > 40:
                    found.append((item.name, np.r_[points.min(axis=0), points.max(axis=0)]))
        return found

    def truth(self, from_m, to_m):
        totals = {}
        for item in (item for item in self.defects if from_m <= item.from_m < to_m):
            totals |= {name: totals.get(name, 0) + value for name, value in quantities_of(item).items()}
        return totals


SHORT_DRIVE = Drive(length_m=100, rate=12, pixel_m=0.03)


class Oracle(Model):
    """Gives a drive's true boxes, each side a pixel out, and misses one in ten."""

    def __init__(self, bundle, drive):
        super().__init__(bundle)
        self._drive, self._blank = drive, super().predict(np.zeros((32, 32, 3), np.uint8))

    def predict(self, image, ignored=()):
        bits = image[4, (np.arange(NUMBER_BITS) * 2 + 1) * image.shape[1] // (2 * NUMBER_BITS), 1] > 128
        number = int(bits @ (1 << np.arange(NUMBER_BITS)))
        rng, fields = (
            np.random.default_rng(number),
            {"probability": 0.8, "source": "box", "box_loss": 0, "mask_loss": 0},
        )
        found = tuple(
            Detection(
                name=name, xyxy=np.sort(rng.normal(box, 1).reshape(2, 2), axis=0).ravel().round(1).tolist(), **fields
            )
            for name, box in self._drive.boxes(number)
            if rng.random() > 0.1
        )
        embeddings = np.zeros((len(found), self._blank.instance_embeddings.shape[1]), np.float32)
        sizes = {"width": image.shape[1], "height": image.shape[0]}
        return replace(self._blank, detections=found, rejected=(), instance_embeddings=embeddings, **sizes)


def scan_with_oracle(workspace, drive, folder, **options):
    options = ScanOptions(**{"site": "A10", "tags": drive.tags} | options)
    scanner = Scanner(workspace, Oracle(find_bundle(workspace, "road"), drive), options)
    scan_videos(scanner, [folder / "drive.mp4"], read_track(folder / "drive.gpx"), 0, no_progress)
    return crackscout.one_inspection(workspace, options.site, options.date)[0]
