#include "frontends/python/bindings.h"
#include "rankcast/transformer.h"

namespace rankcast::python {

void bind_transformer(nb::module_& module) {
  using Options = TransformerOptions;
  nb::class_<Options>(module, "TransformerOptions")
      .def(nb::init<>())
      .def_rw("model", &Options::model)
      .def_rw("layers", &Options::layers)
      .def_rw("hidden", &Options::hidden)
      .def_rw("ffn", &Options::ffn)
      .def_rw("heads", &Options::heads)
      .def_rw("kv_heads", &Options::kv_heads)
      .def_rw("vocab", &Options::vocab)
      .def_rw("seq", &Options::seq)
      .def_rw("gated", &Options::gated)
      .def_rw("attention", &Options::attention)
      .def_rw("experts", &Options::experts)
      .def_rw("top_k", &Options::top_k)
      .def_rw("expert_skew", &Options::expert_skew)
      .def_rw("tp", &Options::tp)
      .def_rw("cp", &Options::cp)
      .def_rw("pp", &Options::pp)
      .def_rw("dp", &Options::dp)
      .def_rw("ep", &Options::ep)
      .def_rw("interleave", &Options::interleave)
      .def_rw("sequence_parallel", &Options::sequence_parallel)
      .def_rw("fsdp", &Options::fsdp)
      .def_rw("distributed_optimizer", &Options::distributed_optimizer)
      .def_rw("global_batch", &Options::global_batch)
      .def_rw("micro_batch", &Options::micro_batch)
      .def_rw("recompute", &Options::recompute)
      .def_rw("bucket_bytes", &Options::bucket_bytes)
      .def_rw("jitter", &Options::jitter)
      .def_rw("seed", &Options::seed);
  module.def("transformer", transformer, ReleaseGil());
}

}  // namespace rankcast::python
