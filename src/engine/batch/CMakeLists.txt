rankcast_module(USES engine/contract engine/fast engine/folding engine/survey engine/sweep)
