# Megatron-Core with Transformer Engine, as Megatron-LM, NeMo and Megatron-Bridge launch it.
attention: flash
sequence-parallel: true
distributed-optimizer: true
gradient-type: fp32
cp-kind: ring
tp-overlap: true
gather-overlap: true
fused-loss: true
buckets: 8
expert-speed: 0.9
