"""Other tools' label files: PNG masks, labelme, COCO and YOLO-seg."""

EXPORT_KINDS = {
    "png": "PNG masks",
    "labelme": "labelme JSON",
    "coco": "COCO polygons",
    "coco-rle": "COCO RLE",
    "yolo": "YOLO-seg",
    "steering": "Masks sorted by action",
}
