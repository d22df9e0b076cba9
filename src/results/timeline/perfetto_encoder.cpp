#include <protozero/buffer_string.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "results/timeline/trace_encoder.h"

namespace rankcast {
namespace {

using protozero::pbf_writer;

// Field numbers and values of Perfetto's trace schema.
namespace packet_field {
enum : protozero::pbf_tag_type { timestamp = 8, sequence = 10, event = 11, track = 60 };
}
namespace track_field {
enum : protozero::pbf_tag_type {
  uuid = 1,
  name = 2,
  parent = 5,
  counter = 8,
  ordering = 11,
  order = 12
};
}
namespace event_field {
enum : protozero::pbf_tag_type {
  annotation = 4,
  type = 9,
  track = 11,
  category = 22,
  name = 23,
  counter_value = 44,
  flow = 47,
  terminating_flow = 48,
};
}
namespace annotation_field {
enum : protozero::pbf_tag_type { unsigned_value = 3, integer = 4, number = 5, text = 6, name = 10 };
}
constexpr protozero::pbf_tag_type trace_packet_field = 1;
constexpr protozero::pbf_tag_type counter_unit_field = 6;
constexpr std::int32_t explicit_ordering = 3;
enum class TrackEventType : std::uint8_t { begin = 1, end, instant, counter };

/// The high half of a track's uuid.
enum class UuidSpace : std::uint8_t { root = 1, rank, track, link };

constexpr std::uint64_t uuid_of(UuidSpace space, std::uint32_t index) {
  return static_cast<std::uint64_t>(space) << 32 | index;
}

constexpr std::uint64_t ranks_uuid = uuid_of(UuidSpace::root, 0);
constexpr std::uint64_t links_uuid = uuid_of(UuidSpace::root, 1);
constexpr std::uint64_t notes_uuid = uuid_of(UuidSpace::root, 2);

void add_text(pbf_writer& message, protozero::pbf_tag_type field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

void add_annotation(pbf_writer& event, const Annotation& annotation) {
  pbf_writer message(event, event_field::annotation);
  add_text(message, annotation_field::name, annotation.key);
  if (const auto* text = std::get_if<std::string_view>(&annotation.value)) {
    add_text(message, annotation_field::text, *text);
  } else if (const auto* time = std::get_if<Time>(&annotation.value)) {
    message.add_double(annotation_field::number, to_nanoseconds(*time));
  } else if (const auto* integer = std::get_if<std::int64_t>(&annotation.value)) {
    message.add_int64(annotation_field::integer, *integer);
  } else {
    message.add_uint64(annotation_field::unsigned_value, std::get<std::uint64_t>(annotation.value));
  }
}

/// Perfetto's TrackEvent protobuf, whose times are whole nanoseconds.
class PerfettoEncoder final : public TraceEncoder {
 public:
  explicit PerfettoEncoder(OutputFile& file) : file_(file) { declare(ranks_uuid, "Ranks", 0, 0); }

  void declare_rank(Rank rank, const std::string& name) override {
    declare(uuid_of(UuidSpace::rank, rank.index()), name, ranks_uuid,
            static_cast<std::int32_t>(rank.index()));
  }

  void declare_track(std::uint32_t id, const Track& track) override {
    const std::uint64_t rank =
        track.rank.valid() ? uuid_of(UuidSpace::rank, track.rank.index()) : 0;
    declare(uuid_of(UuidSpace::track, id), track.name,
            track.parent ? uuid_of(UuidSpace::track, *track.parent) : rank, track.order);
  }

  void add_box(std::uint32_t id, const Track& /*track*/, const TraceBox& box) override {
    const std::uint64_t track = uuid_of(UuidSpace::track, id);
    add_event(TrackEventType::begin, track, box.start, [&](pbf_writer& event) {
      add_text(event, event_field::name, box.name);
      add_text(event, event_field::category, box.category);
      for (const Annotation& annotation : box.annotations) {
        add_annotation(event, annotation);
      }
      if (box.arrow_out != 0) {
        event.add_fixed64(event_field::flow, box.arrow_out);
      }
    });
    // A receive may begin at the instant of its send, so only its end is sure to come later.
    add_event(TrackEventType::end, track, box.end, [&](pbf_writer& event) {
      if (box.arrow_in != 0) {
        event.add_fixed64(event_field::terminating_flow, box.arrow_in);
      }
    });
  }

  void declare_counter(LinkId link, std::string_view name) override {
    if (!std::exchange(has_counters_, true)) {
      declare(links_uuid, "Links", 0, 0);
    }
    declare(uuid_of(UuidSpace::link, link.index()), name, links_uuid,
            static_cast<std::int32_t>(link.index()));
  }

  void set_counter(LinkId link, std::string_view /*name*/, std::string_view /*unit*/, Time time,
                   double value) override {
    add_event(TrackEventType::counter, uuid_of(UuidSpace::link, link.index()), time,
              [&](pbf_writer& event) { event.add_double(event_field::counter_value, value); });
  }

  void finish(std::span<const std::string> notes) override {
    if (!notes.empty()) {
      declare(notes_uuid, "Notes", 0, 0);
    }
    for (const std::string& note : notes) {
      add_event(TrackEventType::instant, notes_uuid, Time(),
                [&](pbf_writer& event) { add_text(event, event_field::name, note); });
    }
  }

 private:
  template <typename Fill>
  void add_packet(Fill fill) {
    out_.clear();
    {
      pbf_writer trace(out_);
      pbf_writer packet(trace, trace_packet_field);
      packet.add_uint32(packet_field::sequence, 1);
      fill(packet);
    }
    file_.write(out_);
  }

  void declare(std::uint64_t uuid, std::string_view name, std::uint64_t parent,
               std::int32_t order) {
    add_packet([&](pbf_writer& packet) {
      pbf_writer track(packet, packet_field::track);
      track.add_uint64(track_field::uuid, uuid);
      add_text(track, track_field::name, name);
      if (parent != 0) {
        track.add_uint64(track_field::parent, parent);
        track.add_int32(track_field::order, order);
      }
      if (parent == links_uuid) {
        pbf_writer counter(track, track_field::counter);
        add_text(counter, counter_unit_field, "%");
      } else {
        track.add_enum(track_field::ordering, explicit_ordering);
      }
    });
  }

  template <typename Fill>
  void add_event(TrackEventType type, std::uint64_t track, Time time, Fill fill) {
    add_packet([&](pbf_writer& packet) {
      packet.add_uint64(packet_field::timestamp, whole_nanoseconds(time));
      pbf_writer event(packet, packet_field::event);
      event.add_enum(event_field::type, static_cast<std::int32_t>(type));
      event.add_uint64(event_field::track, track);
      fill(event);
    });
  }

  OutputFile& file_;
  std::string out_;
  bool has_counters_ = false;
};

}  // namespace

std::unique_ptr<TraceEncoder> make_perfetto_encoder(OutputFile& file) {
  return std::make_unique<PerfettoEncoder>(file);
}

}  // namespace rankcast
