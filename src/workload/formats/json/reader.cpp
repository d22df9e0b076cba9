#include "workload/formats/json/reader.h"

#include <utility>

#include "base/io/input_file.h"
#include "base/io/json_value.h"
#include "base/text.h"
#include "workload/formats/json/records.h"
#include "workload/formats/json/whole_workload.h"

namespace rankcast {
namespace {

enum class JsonForm : std::uint8_t {
  whole_workload,
  amd_feeder,
  tensor_graph,
  record_list,
  record_stream
};

/// The jsonizer writes one object after another, starting with the header or a node.
bool starts_like_a_record(std::string_view text) {
  text = trim(text);
  const auto follows = [&](std::string_view start) {
    return trim(text.substr(1)).starts_with(start);
  };
  return text.starts_with('{') && (follows("\"version\"") || follows("\"attr\"") ||
                                   follows("\"id\"") || follows("\"name\"") || follows("}"));
}

std::optional<JsonForm> form_of(const JsonValue& root) {
  if (root.is_list()) {
    const auto first = root.first_item();
    const bool is_record = first && first->is_object() &&
                           (first->find("attr") || first->find("version") || first->find("type"));
    return is_record ? std::optional(JsonForm::record_list) : std::nullopt;
  }
  if (const auto graph = root.find("workload_graph")) {
    const auto node = graph->first_item();
    const auto type = node ? node->find("NodeType") : std::nullopt;
    return type && (!type->is_text() || to_integer(type->text())) && !root.find("format")
               ? JsonForm::amd_feeder
               : JsonForm::whole_workload;
  }
  if (root.find("programs")) {
    return JsonForm::whole_workload;
  }
  if (const auto schema = root.find("nodes") ? root.find("schema") : std::nullopt) {
    refuse(
        schema->place(), "this is PyTorch's host trace, which holds no times and no GPU work",
        "give the profiler's Kineto trace of the same run, or a .et file that Chakra made of both");
  }
  return root.find("nodes") ? std::optional(JsonForm::tensor_graph) : std::nullopt;
}

}  // namespace

struct JsonTrace::State {
  simdjson::dom::parser parser;
  JsonSource source;
  simdjson::dom::element root;
  JsonForm form = JsonForm::whole_workload;

  [[nodiscard]] JsonValue top() const { return {root, source}; }

  /// Calls `visit` for each of the documents that follow each other, until it returns false.
  /// Returns false at one that is malformed or incomplete, which source.start then points to.
  template <typename Visit>
  bool for_each_document(const Visit& visit) {
    constexpr std::size_t first_window = std::size_t{1} << 18;
    const std::string_view text = source.text;
    std::size_t done = 0;
    // A window holds whole documents, so it grows until the longest fits.
    for (std::size_t window = first_window;; window *= 4) {
      const std::size_t base = done;
      simdjson::dom::document_stream stream;
      if (parser.parse_many(text.data() + base, text.size() - base, window).get(stream) !=
          simdjson::SUCCESS) {
        break;
      }
      for (auto document = stream.begin(); document != stream.end(); ++document) {
        if ((*document).get(root) != simdjson::SUCCESS) {
          break;
        }
        source.start = base + document.current_index();
        done = source.start + document.source().size();
        if (!visit(top())) {
          return true;
        }
      }
      if (trim(text.substr(done)).empty()) {
        return true;
      }
      if (window >= text.size() - base) {
        break;
      }
    }
    source.start = done;
    return false;
  }

  bool holds_records() {
    bool is_record = false;
    for_each_document([&](const JsonValue& first) {
      is_record = !first.find("workload_graph") && !first.find("programs") && !first.find("nodes");
      return false;
    });
    source.start = 0;
    return is_record;
  }
};

JsonTrace::JsonTrace() : state_(std::make_unique<State>()) {
#ifdef SIMDJSON_THREADS_ENABLED
  state_->parser.threaded = false;
#endif
}

JsonTrace::~JsonTrace() = default;

void JsonTrace::open(std::string& content, const std::string& path) {
  State& state = *state_;
  content.reserve(content.size() + input_padding);
  state.source = {path, content};
  if (starts_like_a_record(content) && state.holds_records()) {
    state.form = JsonForm::record_stream;
    return;
  }
  state.root = parse_document(state.parser, content, path);
  const std::optional<JsonForm> form = form_of(state.top());
  if (!form) {
    refuse(path,
           "this JSON is not a workload: it has no \"workload_graph\", \"programs\", \"nodes\" or "
           "\"traceEvents\"",
           "give a trace; a plan goes with --plan, and a list of groups with --groups");
  }
  state.form = *form;
}

bool JsonTrace::is_whole_workload() const { return state_->form == JsonForm::whole_workload; }

Workload JsonTrace::read_whole_workload(GroupTable groups, const ReadOptions& options,
                                        Warnings& warnings) const {
  return trace_json::read_whole_workload(state_->top(), state_->source.path, std::move(groups),
                                         options, warnings);
}

std::string JsonTrace::form_name() const {
  switch (state_->form) {
    case JsonForm::amd_feeder:
      return "JSON of AMD's Chakra feeder";
    case JsonForm::tensor_graph:
      return "JSON of symbolic_tensor_graph";
    default:
      return "JSON of Chakra's jsonizer";
  }
}

std::optional<std::uint32_t> JsonTrace::stated_ranks() const {
  if (state_->form != JsonForm::amd_feeder) {
    return std::nullopt;
  }
  const JsonValue root = state_->top();
  const auto ngpus = root.find("ngpus");
  return ngpus ? std::optional<std::uint32_t>(ngpus->integer(1, max_ranks)) : std::nullopt;
}

void JsonTrace::add_rank_to(chakra::Importer& importer, const ReadOptions& options) {
  State& state = *state_;
  const std::string& path = state.source.path;
  constexpr std::size_t shortest_usual_record = 32;
  EtNode record;
  bool has_begun = false;
  const auto add_record = [&](const JsonValue& object) {
    const bool is_node = trace_json::read_jsonizer_record(object, options.keep_attributes, record);
    if (!std::exchange(has_begun, true)) {
      importer.begin_rank(path, is_node ? Attributes() : record.attributes);
    } else if (!is_node) {
      object.expect("a node with an id and a type; only the first record is a header");
    }
    if (is_node) {
      importer.add(record);
    }
    return true;
  };
  if (state.form == JsonForm::whole_workload) {
    refuse(path, "this file is a whole workload, not one rank's trace", "name one file");
  } else if (state.form == JsonForm::record_list) {
    importer.reserve(state.top().most_objects_of(shortest_usual_record));
    state.top().for_each_item(add_record);
  } else if (state.form != JsonForm::record_stream) {
    const bool is_amd = state.form == JsonForm::amd_feeder;
    importer.begin_rank(path,
                        is_amd ? Attributes() : Attributes{{"schema", "symbolic_tensor_network"}});
    const JsonValue root = state.top();
    const JsonValue nodes = root.at(is_amd ? "workload_graph" : "nodes");
    importer.reserve(nodes.most_objects_of(shortest_usual_record));
    nodes.for_each_item([&](const JsonValue& object) {
      trace_json::read_flat_record(object, options.time_unit.value_or(microseconds(1)),
                                   options.keep_attributes, record);
      importer.add(record);
    });
  } else if (!state.for_each_document(add_record)) {
    refuse(place_in_text(path, state.source.text, state.source.start),
           "the JSON after this place is malformed, or ends inside a record",
           "copy or write the file again");
  }
  importer.end_rank();
}

}  // namespace rankcast
