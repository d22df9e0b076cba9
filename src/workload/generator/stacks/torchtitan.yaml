# torchtitan with FSDP2 and torch.compile. Without the compiler, add --fused-elementwise=off.
attention: flash
sequence-parallel: true
fsdp: true
keep-gathered: true
gradient-type: fp32
cp-kind: all-gather
fused-loss: true
product-speed: 0.94
attention-speed: 0.42
