# MosaicML's LLM Foundry of 2023, with PyTorch's first FSDP and an early flash-attention kernel.
attention: flash
fsdp: true
fused-loss: true
product-speed: 0.94
attention-speed: 0.55
