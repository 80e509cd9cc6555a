"""The second look: a frozen backbone and small heads that judge detections and find area defects."""
