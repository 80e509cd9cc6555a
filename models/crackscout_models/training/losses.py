"""What the network is asked to get right on a batch of samples."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, complete_box_iou_loss

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.proposals import CONTEXT_STRIDE, Proposals
from crackscout_models.network import REGION_CHANNELS, REGION_DROPOUT, Network, normalise
from crackscout_models.training.first_stage import Dense, region_inputs
from crackscout_models.training.samples import UNKNOWN, Sample

_CELLS_PER_BOX = 10
_MATCH_IOU = 0.5
_CRACKED_TILE_PIXELS = 250


def stacked(arrays: Iterable[Floats]) -> Tensor:
    """Stacks arrays into a tensor on the device that training runs on."""
    return torch.as_tensor(np.stack(list(arrays)))


def _is_checked(unchecked_ids: Iterable[tuple[int, ...]], count: int) -> Tensor:
    """Returns a row of `count` flags for each label: whether it speaks of the class with id 1, 2 and so on."""
    return torch.tensor([[number not in ids for number in range(1, count + 1)] for ids in unchecked_ids])


def batch_losses(
    network: Network, samples: Sequence[Sample], *, absorb: bool, detector: bool = True
) -> dict[str, Tensor]:
    *levels, context = network.trunk.descend(normalise(stacked(sample.image for sample in samples)))
    losses, segment_logits, pixel_losses = {}, None, None
    # Box labels alone need no segmenter, unless its regions are the proposals.
    if absorb or any((sample.segments != UNKNOWN).any() for sample in samples):
        segment_logits = network.segment(network.trunk.ascend(levels[0], levels[1], context)).contiguous()
        losses["mask"], pixel_losses = segmenter_loss(segment_logits, samples)
    if not detector:
        return losses
    dense = Dense.of(network, context)
    losses["dense"] = dense_loss(dense, samples)
    proposals = {
        index: dense.propose(index, segment_logits, network.classes, absorb=absorb)
        for index, sample in enumerate(samples)
        if sample.boxed.any()
    }
    if any(len(found.xyxy) for found in proposals.values()):
        losses |= region_losses(network, context, proposals, samples, pixel_losses)
    return losses


def segmenter_loss(logits: Tensor, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    """Returns cross-entropy plus Dice over the known pixels, and each pixel's cross-entropy."""
    segments = stacked(sample.segments for sample in samples)[:, None]
    known = (segments != UNKNOWN).float()
    truth = (segments == torch.arange(1, logits.shape[1] + 1, dtype=torch.uint8)[:, None, None]).float()
    checked = _is_checked((sample.unchecked_segments for sample in samples), logits.shape[1])
    taught = known if checked.all() else torch.maximum(known * checked[..., None, None], truth)
    pixel_losses = functional.binary_cross_entropy_with_logits(logits, truth, taught, reduction="none")
    probability = logits.sigmoid() * taught
    # Dice per sample lets a hairline count as much as a wide crack; pooled, it also punishes clean samples.
    shared, total = (probability * truth).sum(dim=(2, 3)), (probability + truth).sum(dim=(2, 3))
    present = truth.amax(dim=(2, 3))
    each_dice = ((1 - 2 * shared / (total + 1)) * present).sum() / present.sum().clamp(min=1)
    pooled_dice = (1 - (2 * shared.sum(0) + 100) / (total.sum(0) + 100)).mean()
    loss = 6 * pixel_losses.sum() / known.sum().clamp(min=1) + 0.5 * (each_dice + pooled_dice)
    for index, sample in enumerate(samples):
        if sample.cracked_somewhere or (checked[index].any() and not sample.segments.any()):
            # A verdict on a whole tile bears on its strongest pixels. Bounded, as some tiles are sorted wrongly.
            strongest = logits[index, checked[index]].flatten().topk(_CRACKED_TILE_PIXELS).values.sigmoid().mean()
            loss = loss + 0.4 * (1 - strongest if sample.cracked_somewhere else strongest) / len(samples)
    return loss, pixel_losses.detach().sum(dim=1)


def dense_loss(dense: Dense, samples: Sequence[Sample]) -> Tensor:
    """Returns the dense head's loss, by task-aligned assignment: a box is taught to the cells that fit it best."""
    logits, xyxy, centres = dense.logits, dense.xyxy, dense.centres
    targets, box_loss = torch.zeros_like(logits), xyxy.sum() * 0
    for index, sample in enumerate(samples):
        if not len(sample.xyxy):
            continue
        truth, classes = torch.as_tensor(sample.xyxy), torch.as_tensor(sample.class_ids) - 1
        with torch.no_grad():
            middle, half = (truth[:, :2] + truth[:, 2:]) / 2, (truth[:, 2:] - truth[:, :2]) / 2
            inside = ((centres - middle[:, None]).abs() <= half.clamp(min=CONTEXT_STRIDE / 2)[:, None]).all(dim=2)
            overlap = box_iou(truth, xyxy[index]).nan_to_num().clamp(0.01, 1) * inside
            alignment = logits[index].sigmoid().T[classes].sqrt() * overlap**4
            chosen = inside & (alignment >= alignment.topk(_CELLS_PER_BOX, dim=1).values[:, -1:])
            cells = chosen.any(dim=0).nonzero()[:, 0]
            owner = (overlap * chosen)[:, cells].argmax(dim=0)
            quality = alignment / alignment.amax(dim=1, keepdim=True).clamp(min=1e-20) * overlap.amax(1, keepdim=True)
            weight = quality[owner, cells]
            targets[index, cells, classes[owner]] = weight
        fitted = xyxy[index, cells]
        fitted = torch.cat([fitted[:, :2], torch.maximum(fitted[:, 2:], fitted[:, :2] + 1)], dim=1)
        box_loss = box_loss + (complete_box_iou_loss(fitted, truth[owner]) * weight).sum()
    columns, rows = centres.long().numpy(force=True).T
    taught = stacked(
        sample.boxed[rows, columns, None] * sample.checked_classes(rows, columns, logits.shape[2]) for sample in samples
    )
    class_loss = functional.binary_cross_entropy_with_logits(logits, targets, taught.float(), reduction="sum")
    return (0.4 * class_loss + 2 * box_loss) / targets.sum().clamp(min=len(samples) / 2)


def region_losses(
    network: Network,
    context: Tensor,
    proposals: dict[int, Proposals],
    samples: Sequence[Sample],
    pixel_losses: Tensor | None,
) -> dict[str, Tensor]:
    class_ids, truths, weights, mask_losses = [], [], [], []
    for index, found in proposals.items():
        sample = samples[index]
        # Row 0 stands for the background: it wins unless a true box overlaps enough.
        overlap = np.vstack([np.full(len(found.xyxy), _MATCH_IOU), boxes.pairwise_iou(sample.xyxy, found.xyxy)])
        for box, match in zip(found.xyxy, overlap.argmax(axis=0).tolist(), strict=True):
            left, top, right, bottom = box.astype(int).tolist()
            window = slice(max(0, top - 1), max(top, bottom) + 1), slice(max(0, left - 1), max(left, right) + 1)
            class_ids.append(sample.class_ids[match - 1] if match else 0)
            truths.append(sample.xyxy[match - 1] if match else box)
            weights.append(float(match > 0 or sample.boxed[window].mean() > 0.5))
            known = (sample.segments[window] != UNKNOWN).any()
            mask_losses.append(
                float(pixel_losses[index][window].mean()) if known and pixel_losses is not None else np.nan
            )
    truth, weight = (torch.tensor(np.array(rows), dtype=torch.float32) for rows in (truths, weights))
    roi, prior, shape = region_inputs(proposals)
    dropout = functional.dropout(torch.ones(1, len(roi), REGION_CHANNELS), REGION_DROPOUT)
    output = network.region(context, roi, prior, shape, dropout)

    target = torch.tensor(class_ids)
    sides = (truth[:, 2:] - truth[:, :2]).clamp(min=8).repeat(1, 2)
    box_error = functional.smooth_l1_loss(output.xyxy[0] / sides, truth / sides, beta=0.05, reduction="none")
    # What matches no true box is the background, or of any class that its label is silent on.
    logits = output.logits[0].float()
    checked = [
        samples[index].checked_classes(rows, columns, logits.shape[1] - 1)
        for index, found in proposals.items()
        for columns, rows in [((found.xyxy[:, :2] + found.xyxy[:, 2:] - 1) / 2).astype(int).T]
    ]
    allowed = functional.one_hot(target, logits.shape[1]).bool()
    allowed[:, 1:] |= ~torch.as_tensor(np.vstack(checked)) & (target == 0)[:, None]
    class_loss = logits.logsumexp(dim=1) - logits.masked_fill(~allowed, -torch.inf).logsumexp(dim=1)
    each = class_loss + box_error.sum(dim=1) * (target > 0)
    actual = torch.stack([each.detach(), torch.tensor(mask_losses, dtype=torch.float32)], dim=1)
    measured = ~actual.isnan()
    return {
        "region": 0.5 * (each * weight).sum() / weight.sum().clamp(min=8),
        "loss_prediction": functional.huber_loss(output.predicted_losses[measured], actual[measured]),
    }
