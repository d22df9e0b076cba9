# MosaicML's LLM Foundry of 2023, with PyTorch's first FSDP and an early flash-attention kernel.
attention: flash
fsdp: true
attention-speed: 0.5
