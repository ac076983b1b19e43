"""Segment Anything 2.1 (Ravi et al., 2024), which outlines objects in photos and videos."""

from lobula.controllers.pretrained.sam.photos import (
    FULL_SIZE_PX,
    Encoding,
    Masks,
    Sam,
    SamPoint,
    mask_from,
)
from lobula.controllers.pretrained.sam.videos import Followed, Memory, VideoSam

__all__ = [
    "FULL_SIZE_PX",
    "Encoding",
    "Followed",
    "Masks",
    "Memory",
    "Sam",
    "SamPoint",
    "VideoSam",
    "mask_from",
]
