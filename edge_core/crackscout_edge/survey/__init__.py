"""From detections to findings: tracing, widths, scale, joining views, and what people have said."""
