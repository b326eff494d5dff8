"""The usual names of the diseased and of the healthy class, as ``value_key`` spells them."""

DISEASED = {
    *("tumor", "tumour", "primary tumor", "primary tumour", "cancer", "carcinoma", "malignant"),
    *("case", "disease", "diseased", "positive"),
}
HEALTHY = {
    *("normal", "solid tissue normal", "adjacent normal", "benign", "healthy", "control"),
    *("healthy control", "non-cancer", "non-tumor", "non-tumour", "negative"),
}
