"""The `road` family's classes and their ids. A later bundle only appends, so the ids hold for all of them."""

from crackscout_edge.inference.classes import Classes, DefectClass

CLASSES = Classes(
    defects=(
        DefectClass(name="longitudinal crack", segment="crack", aliases=("D00", "longitudinal"), directed=True),
        DefectClass(name="transverse crack", segment="crack", aliases=("D10", "transverse"), directed=True),
        DefectClass(name="alligator crack", segment="crack", aliases=("D20", "alligator")),
        DefectClass(name="pothole", segment="pothole", aliases=("D40",)),
        DefectClass(name="patch", aliases=("Repair",)),
    ),
    segments=("crack", "pothole"),
)
LONGITUDINAL, TRANSVERSE, ALLIGATOR, POTHOLE, PATCH = 1, 2, 3, 4, 5
CRACK_SEGMENT, POTHOLE_SEGMENT = 1, 2
