# NeMo AutoModel: FSDP2 with Transformer Engine's kernels and grouped experts.
attention: flash
fsdp: true
keep-gathered: true
fused-loss: true
fused-experts: true
expert-speed: 0.9
