"""Boxes, masks, skeletons, homographies and geodesy."""
