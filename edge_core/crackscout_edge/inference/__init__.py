"""From pixels to detections, with the spread of the dropout passes."""
