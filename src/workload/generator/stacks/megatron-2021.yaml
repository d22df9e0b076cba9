# Megatron-LM of the GPT-3 years, before Transformer Engine and flash attention.
attention: unfused
scatter-sends: true
