# MaxText on GPUs. XLA compiles the whole step, so the host launches nothing.
attention: flash
fsdp: true
fused-loss: true
cuda-graphs: full
memory-speed: 0.88
