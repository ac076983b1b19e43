"""Writes pretrained_reference.json. Run it with a Python that has PyTorch and transformers."""

import json
import re
from pathlib import Path

import numpy as np

STORED = Path(__file__).with_suffix(".json")
DINO_GRIDS = [(27, 36), (9, 5)]
CLICKS, BOX = [(0.4, 0.5, 1), (0.8, 0.2, 0)], (0.2, 0.3, 0.6, 0.7)
VIDEO_PX, VIDEO_FRAMES = 512, 4
DETR_SHAPE = (250, 330)


def disc(height, width, frame=0):
    rows, columns = np.indices((height, width))
    return np.hypot(rows / height - 0.5, columns / width - 0.4 - 0.03 * frame) < 0.2


def picture(height, width, frame=0):
    """A red disc that moves to the right, over waves."""
    rows, columns = np.indices((height, width))
    waves = [np.sin(rows / 17), np.cos(columns / 29), np.sin(rows * columns / 9000)]
    pixels = (127 + 60 * np.dstack(waves)).astype(np.uint8)
    pixels[disc(height, width, frame)] = (230, 40, 30)
    return pixels


def rough_logits(side):
    return np.where(disc(side, side, frame=2), 4, -4).astype(np.float32)


def sample(values):
    """Some 60 values from all over an array."""
    flat = np.asarray(values, float).ravel()
    return flat[np.arange(60) * 104_729 % len(flat)] if len(flat) > 60 else flat


def pixels_for(image):
    standard = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(standard, dtype=torch.float32).permute(2, 0, 1)[None]


def dino():
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    for rows, columns in DINO_GRIDS:
        states = model(pixels_for(picture(rows * 14, columns * 14)), output_hidden_states=True)
        for layer in (9, 12):
            yield f"dino {rows} {layer}", model.layernorm(states.hidden_states[layer])[0, 1:]


def sam_at(kind, size_px):
    name, cells = "facebook/sam2.1-hiera-tiny", size_px // 16
    config = kind.config_class.from_pretrained(name)
    config.image_size = config.prompt_encoder_config.image_size = size_px
    config.vision_config.backbone_feature_sizes = [[cells * n] * 2 for n in (4, 2, 1)]
    config.memory_attention_rope_feat_sizes = [cells, cells]
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    return kind.from_pretrained(name, config=config)


def sam():
    for size_px in (1024, 512):
        model = sam_at(transformers.Sam2Model, size_px)
        encoding = model.get_image_embeddings(pixels_for(picture(size_px, size_px)))
        clicks = torch.tensor([[CLICKS]])
        points = {"input_points": clicks[..., :2] * size_px, "input_labels": clicks[..., 2].int()}
        box = {"input_boxes": torch.tensor([[BOX]]) * size_px}
        mask = {"input_masks": torch.tensor(rough_logits(size_px // 4))[None, None]}
        for name, prompt in {"clicks": points, "box": box, "all": points | box | mask}.items():
            answers = [
                model(image_embeddings=encoding, multimask_output=many, **prompt)
                for many in (False, True)
            ]
            yield f"sam {size_px} {name} logits", torch.cat([a.pred_masks for a in answers], 2)
            yield f"sam {size_px} {name} ious", torch.cat([a.iou_scores for a in answers], 2)


def sam_video():
    model = sam_at(transformers.Sam2VideoModel, VIDEO_PX)
    frames = [pixels_for(picture(VIDEO_PX, VIDEO_PX, n)) for n in range(VIDEO_FRAMES)]
    session = transformers.Sam2VideoInferenceSession(
        video_height=VIDEO_PX, video_width=VIDEO_PX, dtype=torch.float32
    )
    mask = torch.tensor(disc(VIDEO_PX, VIDEO_PX)).float()[None, None]
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, mask)
    session.obj_with_new_inputs = [1]
    for number, frame in enumerate(frames):
        answer = model(session, frame=frame[0])
        if number:
            yield f"sam video {number}", answer.pred_masks


def in_timm(key):
    key = key.replace("embedder.embedder", "layer.0")
    key = re.sub(r"encoder.stages.(\d).layers", lambda m: f"layer{int(m[1]) + 1}", key)
    key = re.sub(r"layer\.(\d).convolution", lambda m: f"conv{int(m[1]) + 1}", key)
    key = re.sub(r"layer\.(\d).normalization", lambda m: f"bn{int(m[1]) + 1}", key)
    key = key.replace("shortcut.convolution", "downsample.0")
    return key.replace("shortcut.normalization", "downsample.1")


def detr():
    """With transformers' own ResNet, which is timm's under other names and needs no torchvision."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    name, prefix = "facebook/detr-resnet-50", "model.backbone.conv_encoder.model."
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=backbone, num_labels=91)
    model = transformers.DetrForObjectDetection.from_pretrained(name, config=config)
    stored = load_file(hf_hub_download(name, "model.safetensors"))
    (resnet,) = (each for each in model.modules() if type(each).__name__ == "ResNetBackbone")
    resnet.load_state_dict({key: stored[prefix + in_timm(key)] for key in resnet.state_dict()})
    answer = model(pixels_for(picture(*DETR_SHAPE)))
    yield "detr chances", answer.logits.log_softmax(-1)
    yield "detr boxes", answer.pred_boxes


if __name__ == "__main__":
    import torch
    import transformers

    torch.set_grad_enabled(False)
    lines = [
        f"{json.dumps(name)}: {sample(values.numpy()).round(4).tolist()}"
        for part in (dino, sam, sam_video, detr)
        for name, values in part()
    ]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
