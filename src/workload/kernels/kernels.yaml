# What a GPU kernel does, by parts of its name. A file for --kernels has the same keys, and wins.
# Letter case and the kernel's parameters are ignored, and * stands for any text. The first class
# that matches counts, and so does the first type. Other kernels are memory-bound, in 16 bits.

# These come first, since they are named after the operations that they precede or follow.
memory:
  [triton_poi_, triton_red_, triton_per_, "at::native::", "cub::", small_reduce, checkfornan,
   get_dispatch_layout, splitkreduce, reshape_and_cache, fill_tensormaps, "utils::transpose",
   flashattnbwdpreprocess, flashattnbwdpostprocess, flash_bwd_dot_do_o, flash_bwd_convert,
   merge_attn_states, "flash*combine"]

# Their time does not depend on the GPU's speed.
fixed: [memcpy htod, memcpy dtoh, memcpy htoh, spin_kernel, dma_request]

# PyTorch describes what these do.
library: [nccl, rccl, msccl]

# These do not wait for all members, so each keeps its own time.
communication:
  ["internode_ll::", dispatch_ll, combine_ll,  # DeepEP's low-latency kernels
   userbuffers_,  # Transformer Engine
   "pplx*kernel", "::dispatchkernel", "::combinekernel", epdispatch, epcombine,  # pplx and MoRI
   "nvshmem", rocshmem, put_signal_kernel, wait_signal_kernel, memcpy ptop]

reduce_scatter: [reduce_scatter, reducescatter]
all_reduce: [all_reduce, allreduce, cross_device_reduce, "quickreduce::"]
all_gather: [all_gather, allgather]
alltoall: [all_to_all, alltoall, "deep_ep::", "dpsk::ep::", "hybrid_ep::", moea2a]
barrier: [barrier_kernel, barrier_on_stream]

attention:
  [flash, fmha, attention, attn, sdpa, mla_decode, "batchdecodewith", "batchprefillwith"]
product:
  [gemm, gemv, nvjet, cijk_, matmul, bmm_, xmma,  triton_tem_, fused_moe_kernel,
   fmoe, marlin, scudnn, hcudnn, convolve, conv_fwd, conv_bwd, conv2d, conv3d, fprop, dgrad, wgrad]

fp8: [fp8, e4m3, e5m2, nvjet_qq, nvjet_rq, nvjet_qr, _f8]
fp4: [e2m1, nvfp4, fp4_gemm]
tf32: [tf32, "cutlass_80_tensorop_s1688"]
fp64: [_dgemm, zgemm_, d884gemm, f64f64]
fp32: [_sgemm, sgemm_, cgemm_, scudnn, f32f32_f32f32, cijk_*_sb_, cijk_*_s_b_]
