"""The one inference path: field devices, the station and every evaluation call `Model.predict`."""

from dataclasses import replace

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image, logit
from crackscout_edge.inference import uncertainty
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.consensus import Consensus, match_passes
from crackscout_edge.inference.expected_error import expected_errors
from crackscout_edge.inference.instances import calibrate, mask_of_pixels, mask_within
from crackscout_edge.inference.manifest import Precision
from crackscout_edge.inference.maps import FrameMaps, Mapper, dropout_for
from crackscout_edge.inference.prediction import Detection, Prediction, Uncertainty, standardise
from crackscout_edge.inference.proposals import (
    CONTEXT_STRIDE,
    DENSE_FLOOR,
    SHAPE_FEATURES,
    Proposals,
    box_voting,
    cell_centres,
    dense_boxes,
    propose,
)
from crackscout_edge.inference.regions import CELL, CellMap, Region, find_regions
from crackscout_edge.inference.runtime import open_session
from crackscout_edge.inference.scales import coarser_views, with_coarser
from crackscout_edge.ingest.pixels import shrink
from crackscout_edge.ingest.zones import Zones, zone_mask
from crackscout_edge.system.parallel import usable_cores
from crackscout_edge.system.settings import InferenceSettings

_BOXES_PER_MEGAPIXEL, _FEWEST_BOXES = 10, 24


class Model:
    """A loaded bundle. Several threads may predict at once."""

    def __init__(
        self, bundle: Bundle, settings: InferenceSettings | None = None, precision: Precision | None = None
    ) -> None:
        cv2.setNumThreads(1)  # frames and tiles already fill the cores
        self.bundle, self.design = bundle, bundle.manifest.design
        self.settings = settings = settings or InferenceSettings()
        self.threads = settings.threads or usable_cores()
        self._mapper = Mapper(bundle, passes=settings.passes, threads=self.threads, precision=precision)
        self._region_session = open_session(bundle.graphs["region.onnx"])
        self._dropout = dropout_for(bundle.arrays.region_dropout, settings.passes)[:, None]

    @property
    def runs_on(self) -> str:
        tiles = self._mapper.tile_session
        return f"{tiles.provider.removesuffix('ExecutionProvider')} {tiles.precision}"

    def map_frame(self, image: Image) -> FrameMaps:
        """Returns the frame's maps at the bundle's working resolution, with the wide cracks that coarser views add."""
        if self.design.short_side_px:
            image = shrink(image, round(self.design.short_side_px * max(image.shape[:2]) / min(image.shape[:2])))
        maps = self._mapper.map_frame(image)
        if self.design.averages_boxes:
            maps = self._mapper.with_mirror(maps, image)
        coarse = [self._mapper.map_frame(view).cells for view in coarser_views(image, self.design.coarse_scales)]
        *finer, cells = maps.cells, *coarse
        for level in reversed(finer):
            cells = with_coarser(level, cells, self.design.coarse_regions)
        return replace(maps, cells=cells)

    def predict(self, image: Image, ignored: Zones = ()) -> Prediction:
        height, width = image.shape[:2]
        maps = _blind_to(self.map_frame(image), ignored) if ignored else self.map_frame(image)
        proposals = self._propose(maps)
        class_probability, xyxy, instance_embeddings, losses = self._run_region_head(maps, proposals)
        _trust_coarser_scales(class_probability, proposals.regions, maps.cells)
        consensus = match_passes(class_probability, xyxy, proposals.is_region & self.design.regions_absorb_boxes)
        scale = np.array([width / maps.cells.width, height / maps.cells.height])
        instances = self._describe(consensus, proposals, losses, scale)

        order = sorted(range(len(instances)), key=lambda index: -instances[index].probability)
        unsure = {number for number, region in enumerate(proposals.regions) if not region.is_sure(self.design.regions)}
        passed = [
            leader not in unsure and self._accepts(item)
            for leader, item in zip(consensus.proposals, instances, strict=True)
        ]
        accepted = [index for index in order if passed[index]]
        rejected = [index for index in order if not passed[index]]
        arrays = self.bundle.arrays
        return Prediction(
            width=width,
            height=height,
            detections=tuple(instances[index] for index in accepted),
            rejected=tuple(instances[index] for index in rejected),
            uncertainty=self._measure_uncertainty(
                consensus, accepted[: self.settings.kept_detections], proposals, maps.cells
            ),
            embedding=standardise(_pool(maps.context), arrays.embedding_mean, arrays.embedding_spread),
            instance_embeddings=instance_embeddings[consensus.proposals[accepted + rejected]],
        )

    def embed(self, image: Image, xyxy: Floats) -> Floats:
        """Returns the instance embedding of each of these boxes, in frame pixels."""
        maps = self.map_frame(image)
        at = (xyxy * maps.cells.width / image.shape[1]).astype(np.float32)
        prior, shape = (np.zeros((len(at), n), np.float32) for n in (len(self.design.classes.defects), SHAPE_FEATURES))
        return self._run_region_head(maps, Proposals(at, prior, shape, []))[2]

    def _propose(self, maps: FrameMaps) -> Proposals:
        width, height = maps.cells.width, maps.cells.height
        rows, columns = np.nonzero(maps.dense_logits.max(axis=0) > logit(np.array(DENSE_FLOOR)))
        xyxy = boxes.clip(
            dense_boxes(cell_centres(rows, columns), np.exp(maps.dense_sides[:, rows, columns].T)), width, height
        )
        real = boxes.area(xyxy) >= 4
        logits = maps.dense_logits[:, rows, columns].T[real]
        proposals = propose(
            xyxy[real],
            logits,
            find_regions(maps.cells, self.design.regions),
            self.design.classes,
            limit=_FEWEST_BOXES + round(_BOXES_PER_MEGAPIXEL * width * height / 1e6),
            absorb=self.design.regions_absorb_boxes,
        )
        return box_voting(proposals, xyxy[real], logits) if self.design.averages_boxes else proposals

    def _run_region_head(self, maps: FrameMaps, proposals: Proposals) -> list[Floats]:
        inputs = {"xyxy": proposals.xyxy, "prior": proposals.prior, "shape": proposals.shape}
        # The graph cannot take zero proposals, so a blank one always goes last and is cut off again.
        inputs = {name: np.vstack([rows, np.zeros((1, rows.shape[1]), np.float32)]) for name, rows in inputs.items()}
        inputs |= {"context": maps.context[None], "dropout": self._dropout}
        probability, xyxy, embeddings, losses = self._region_session.run(None, inputs)
        xyxy = boxes.clip(xyxy[:, :-1], maps.cells.width, maps.cells.height)
        return [probability[:, :-1, 1:], xyxy, embeddings[:-1], losses[:-1]]

    def _describe(self, consensus: Consensus, proposals: Proposals, losses: Floats, scale: Floats) -> list[Detection]:
        manifest, classes, regions = self.bundle.manifest, self.design.classes, proposals.regions
        mean = consensus.probability.mean(axis=1)
        from_region = proposals.is_region[consensus.proposals]
        probabilities = np.where(
            from_region, calibrate(mean, manifest.region_calibration), calibrate(mean, manifest.box_calibration)
        )
        instances = []
        for leader, class_index, probability, xyxy in zip(
            consensus.proposals.tolist(), consensus.class_indices, probabilities, consensus.mean_xyxy, strict=True
        ):
            name, mask, is_region = classes.defects[class_index].name, None, leader < len(regions)
            if is_region:
                mask = mask_of_pixels(regions[leader].xs, regions[leader].ys, scale)
            elif probability >= self.design.box_threshold and not self.design.regions_absorb_boxes:
                mask = mask_within(xyxy, [r for r in regions if r.segment_id == classes.segment_id(name)], scale)
            instances.append(
                Detection(
                    name=name,
                    xyxy=mask.xyxy if mask and is_region else (xyxy * np.tile(scale, 2)).round(1).tolist(),
                    mask=mask,
                    probability=round(float(probability), 4),
                    source="region" if is_region else "box",
                    box_loss=round(float(losses[leader, 0]), 4),
                    mask_loss=round(float(losses[leader, 1]), 4),
                )
            )
        return instances

    def _accepts(self, instance: Detection) -> bool:
        least = self.design.region_threshold if instance.source == "region" else self.design.box_threshold
        return instance.probability >= least

    def _measure_uncertainty(
        self, consensus: Consensus, kept: list[int], proposals: Proposals, cells: CellMap
    ) -> Uncertainty:
        any_defect = cells.probability.max(axis=1)
        around_regions = np.zeros(len(any_defect), bool)
        for region in proposals.regions:
            around_regions[region.cells] = True
        return Uncertainty(
            u_det=uncertainty.u_det(consensus.probability[kept]),
            u_seg=uncertainty.u_seg(any_defect, cells.width * cells.height),
            u_seg_regions=uncertainty.u_seg(any_defect[around_regions], any_defect[around_regions].size),
            a_det=uncertainty.a_det(consensus.probability[kept], consensus.xyxy[kept]),
            a_seg=uncertainty.a_seg(any_defect),
            expected_errors=expected_errors(cells).round(5).tolist() if self.design.regions_absorb_boxes else None,
        )


def _trust_coarser_scales(class_probability: Floats, regions: list[Region], cells: CellMap) -> None:
    """Gives a wide crack the segmenter's probability. The region head reads the finest scale, which cannot see it."""
    for number, region in enumerate(regions):
        if cells.from_coarser is not None and cells.from_coarser[region.cells].mean() > 0.5:
            passes = class_probability[:, number] + 1e-30
            class_probability[:, number] = region.mean_probability * passes / passes.sum(axis=1, keepdims=True)


def _blind_to(maps: FrameMaps, zones: Zones) -> FrameMaps:
    cells = maps.cells
    fine, coarse = (
        zone_mask(zones, -(-cells.width // step), -(-cells.height // step)) for step in (CELL, CONTEXT_STRIDE)
    )
    cells.probability[fine[cells.rows, cells.columns]] = 0
    padding = [(0, padded - own) for padded, own in zip(maps.dense_logits.shape[1:], coarse.shape, strict=True)]
    maps.dense_logits[:, np.pad(coarse, padding, mode="edge")] = -np.inf
    return maps


def _pool(context: Floats) -> Floats:
    """Returns the frame embedding: each context channel's mean and spread."""
    flat = context.reshape(len(context), -1)
    mean = flat.mean(axis=1)
    return np.concatenate([mean, np.sqrt(np.maximum(np.einsum("cn,cn->c", flat, flat) / flat.shape[1] - mean**2, 0))])
