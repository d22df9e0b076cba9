#pragma once

#include "base/units.h"
#include "workload/formats/chakra/et_file.h"

namespace rankcast {
class JsonValue;
}

namespace rankcast::trace_json {

// JSON forms in which an object is one Chakra record.

/// Protobuf's JSON mapping, as Chakra's jsonizer writes it. Returns false for the header, whose
/// attributes are then in `record`.
bool read_jsonizer_record(const JsonValue& object, bool keep_attributes, EtNode& record);

/// AMD's feeder and symbolic_tensor_graph, where the attributes are keys of the node.
void read_flat_record(const JsonValue& object, Time runtime_unit, bool keep_attributes,
                      EtNode& record);

}  // namespace rankcast::trace_json
