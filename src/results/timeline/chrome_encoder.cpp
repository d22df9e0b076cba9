#include <fmt/format.h>

#include <iterator>
#include <utility>

#include "base/io/json_writer.h"
#include "results/timeline/trace_encoder.h"

namespace rankcast {
namespace {

/// A rank's process id is the rank. These lie beyond any rank.
constexpr std::uint32_t overview_process = 2'000'000'000;
constexpr std::uint32_t link_process = overview_process + 1;

std::uint32_t process_of(const Track& track) {
  return track.rank.valid() ? track.rank.index() : overview_process;
}

/// Chrome's Trace Event format: one event a line, with times in microseconds. Perfetto rounds a
/// start and a duration separately, and drops a box that then overlaps another, so both are whole
/// nanoseconds here.
class ChromeEncoder final : public TraceEncoder {
 public:
  explicit ChromeEncoder(OutputFile& file) : file_(file) {
    file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  }

  void declare_rank(Rank rank, const std::string& name) override {
    name_process(rank.index(), name, rank.index());
  }

  void declare_track(std::uint32_t id, const Track& track) override {
    if (!track.rank.valid() && !std::exchange(has_overview_, true)) {
      name_process(overview_process, "Overview", -1);
    }
    begin_event("M", "thread_name", process_of(track), id);
    out_ += R"(,"args":{"name":)";
    append_json_string(out_, track.parent ? "  " + track.name : track.name);
    end_event("}");
    begin_event("M", "thread_sort_index", process_of(track), id);
    end_event(fmt::format(R"(,"args":{{"sort_index":{}}})", track.order));
  }

  void add_box(std::uint32_t id, const Track& track, const TraceBox& box) override {
    begin_event("X", box.name, process_of(track), id);
    out_.append(R"(,"cat":")").append(box.category).append("\"");
    const std::int64_t start = whole_nanoseconds(box.start);
    const std::int64_t length = whole_nanoseconds(box.end) - start;
    add_time("ts", start);
    add_time("dur", length);
    out_ += R"(,"args":)";
    add_annotations(box.annotations);
    end_event(box.category == "waiting" ? R"(,"cname":"grey")" : "");
    if (box.arrow_out != 0) {
      add_arrow_end("s", id, track, box.arrow_out, start);
    }
    if (box.arrow_in != 0) {
      // An arrow binds to the box around its time, and the box's end may belong to the next one.
      add_arrow_end("f", id, track, box.arrow_in, start + length / 2);
    }
  }

  void declare_counter(LinkId /*link*/, std::string_view /*name*/) override {
    if (!std::exchange(has_counters_, true)) {
      name_process(link_process, "Links", link_process);
    }
  }

  void set_counter(LinkId /*link*/, std::string_view name, std::string_view unit, Time time,
                   double value) override {
    begin_event("C", name, link_process, 0);
    add_time("ts", whole_nanoseconds(time));
    end_event(fmt::format(R"(,"args":{{"{}":{:.5g}}})", unit, value));
  }

  void finish(std::span<const std::string> notes) override {
    out_ = "\n],\"otherData\":";
    JsonWriter json(out_, 0);
    json.begin_object().key("format").integer(1).key("notes").texts(notes).end_object();
    file_.write(out_ + "}\n");
  }

 private:
  void begin_event(std::string_view phase, std::string_view name, std::uint32_t process,
                   std::uint32_t track) {
    out_ = std::exchange(has_events_, true) ? ",\n" : "\n";
    fmt::format_to(std::back_inserter(out_), R"({{"ph":"{}","pid":{},"tid":{},"name":)", phase,
                   process, track + 1);
    append_json_string(out_, name);
  }

  void end_event(std::string_view rest) { file_.write(out_.append(rest).append("}")); }

  void add_time(std::string_view key, std::int64_t nanoseconds) {
    fmt::format_to(std::back_inserter(out_), R"(,"{}":{}.{:03})", key, nanoseconds / 1000,
                   nanoseconds % 1000);
    out_.erase(out_.find_last_not_of('0') + 1);
    if (out_.back() == '.') {
      out_.pop_back();
    }
  }

  void add_annotations(std::span<const Annotation> annotations) {
    JsonWriter json(out_, 0);
    json.begin_object();
    for (const auto& [key, value] : annotations) {
      json.key(key);
      if (const auto* text = std::get_if<std::string_view>(&value)) {
        json.text(*text);
      } else if (const auto* time = std::get_if<Time>(&value)) {
        json.nanoseconds(*time);
      } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
        json.integer(*integer);
      } else {
        json.unsigned_integer(std::get<std::uint64_t>(value));
      }
    }
    json.end_object();
  }

  void add_arrow_end(std::string_view phase, std::uint32_t id, const Track& track,
                     std::uint64_t arrow, std::int64_t nanoseconds) {
    begin_event(phase, "message", process_of(track), id);
    add_time("ts", nanoseconds);
    end_event(fmt::format(R"(,"cat":"message","id":{},"bp":"e")", arrow));
  }

  void name_process(std::uint32_t process, std::string_view name, std::int64_t order) {
    begin_event("M", "process_name", process, 0);
    end_event(fmt::format(R"(,"args":{{"name":"{}"}})", name));
    begin_event("M", "process_sort_index", process, 0);
    end_event(fmt::format(R"(,"args":{{"sort_index":{}}})", order));
  }

  OutputFile& file_;
  std::string out_;
  bool has_events_ = false;
  bool has_counters_ = false;
  bool has_overview_ = false;
};

}  // namespace

std::unique_ptr<TraceEncoder> make_chrome_encoder(OutputFile& file) {
  return std::make_unique<ChromeEncoder>(file);
}

}  // namespace rankcast
