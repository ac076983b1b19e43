"""Writes dino_reference.json. Run it with a Python that has PyTorch and transformers."""

import json
from pathlib import Path

import numpy as np

PATCHES = [0, 35, 250, 500, 971]


def picture():
    rows, columns = np.indices((378, 504))
    waves = [np.sin(rows / 17), np.cos(columns / 29), np.sin(rows * columns / 900)]
    return (127 + 120 * np.dstack(waves)).astype(np.uint8)


if __name__ == "__main__":
    import torch
    from transformers import AutoModel

    standard = (picture() / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    pixels = torch.tensor(standard, dtype=torch.float32).permute(2, 0, 1)[None]
    tokens = AutoModel.from_pretrained("facebook/dinov2-small")(pixels).last_hidden_state[0, 1:]
    rows = tokens.detach().double()[PATCHES, ::48].round(decimals=4).tolist()
    Path(__file__).with_suffix(".json").write_text(json.dumps(rows) + "\n")
