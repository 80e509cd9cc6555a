"""From detections to measured findings and reports."""
