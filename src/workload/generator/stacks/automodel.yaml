# NeMo AutoModel: FSDP2 with Transformer Engine's kernels.
attention: flash
fsdp: true
keep-gathered: true
fused-loss: true
