"""The benchmark's models by name, for scripts that should not wait for TensorFlow to load."""

GROUPS = {
    "zoo": [
        "resnet50",
        "mobilenet_v2",
        "inception_v3",
        "densenet121",
        "efficientnet_b0",
        "unet",
        "c3d",
        "encoder",
        "tiny_cnn",
    ],
    "field": [
        "yolo",
        "camera_classifier",
        "deeplab",
        "matting",
        "fsrcnn",
        "group_norm_unet",
        "cbam_cnn",
        "vocoder",
        "dlrm",
        "mixed_float16_cnn",
    ],
    "more": ["log_mel_tagger", "shufflenet", "many_embeddings", "antialiased_thumbnail"],
    "untuned": ["mobilenet_v3_small", "efficientnet_v2_b0", "xception", "nasnet_mobile"],
    "quantized": ["qat_mobilenet", "int8_encoder"],
}


def group_of(model: str) -> str:
    return next((group for group, models in GROUPS.items() if model in models), "other")


def default_groups(precision: str) -> list[str]:
    if precision == "f32":
        return [group for group in GROUPS if group != "quantized"]
    return ["zoo", "quantized"] if precision == "int8" else ["zoo"]


def tolerance_of(model: str, precision: str) -> float:
    # Deep nets of random weights amplify any rounding, so this only catches nonsense.
    if precision != "f32" or group_of(model) == "quantized":
        return 1
    # TensorFlow rounds every layer of a float16 model, which other engines need not.
    return 1e-2 if "float16" in model else 1e-3
