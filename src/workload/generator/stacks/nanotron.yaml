# Hugging Face's nanotron of 2024: eager PyTorch with FlashAttention-2.
attention: flash
sequence-parallel: true
gradient-type: fp32
fused-elementwise: false
stage-layers: equal-work
host-speed: 0.58
memory-speed: 0.95
product-speed: 0.93
attention-speed: 0.6
