# Hugging Face's nanotron of 2024: eager PyTorch with FlashAttention-2.
attention: flash
sequence-parallel: true
gradient-type: fp32
fused-elementwise: false
stage-layers: equal-work
attention-speed: 0.6
host-speed: 0.6
product-speed: 0.89
