#include "workload/formats/chakra/attribute_codec.h"

#include <algorithm>
#include <bit>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace rankcast::chakra {
namespace {

using protozero::pbf_wire_type;

/// In the order of attribute_types.
enum class Scalar : std::uint8_t {
  real64,
  real32,
  int32,
  int64,
  uint32,
  uint64,
  sint32,
  sint64,
  fixed32,
  fixed64,
  sfixed32,
  sfixed64,
  boolean,
  string,
  bytes,
};

constexpr std::uint32_t first_value_field = 3;

constexpr pbf_wire_type wire_of(Scalar type) {
  switch (type) {
    case Scalar::real64:
    case Scalar::fixed64:
    case Scalar::sfixed64:
      return pbf_wire_type::fixed64;
    case Scalar::real32:
    case Scalar::fixed32:
    case Scalar::sfixed32:
      return pbf_wire_type::fixed32;
    case Scalar::string:
    case Scalar::bytes:
      return pbf_wire_type::length_delimited;
    default:
      return pbf_wire_type::varint;
  }
}

double real_from_bits(Scalar type, std::uint64_t bits) {
  return type == Scalar::real64 ? std::bit_cast<double>(bits)
                                : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::int64_t integer_from_bits(Scalar type, std::uint64_t bits) {
  if (type == Scalar::sint32 || type == Scalar::sint64) {
    return protozero::decode_zigzag64(bits);
  }
  return type == Scalar::sfixed32 ? static_cast<std::int32_t>(bits)
                                  : static_cast<std::int64_t>(bits);
}

std::uint64_t read_bits(protozero::pbf_reader& reader) {
  switch (reader.wire_type()) {
    case pbf_wire_type::varint:
      return reader.get_uint64();
    case pbf_wire_type::fixed64:
      return reader.get_fixed64();
    case pbf_wire_type::fixed32:
      return reader.get_fixed32();
    default:
      throw protozero::unknown_pbf_wire_type_exception();
  }
}

AttributeValue read_scalar(Scalar type, protozero::pbf_reader& reader) {
  if (reader.wire_type() != wire_of(type)) {
    throw protozero::unknown_pbf_wire_type_exception();
  }
  if (type >= Scalar::string) {
    return reader.get_string();
  }
  const std::uint64_t bits = read_bits(reader);
  if (type == Scalar::boolean) {
    return bits != 0;
  }
  return type <= Scalar::real32 ? AttributeValue(real_from_bits(type, bits))
                                : AttributeValue(integer_from_bits(type, bits));
}

/// Accepts numbers both packed and one to a field.
template <typename Item, typename Convert>
std::vector<Item> read_numbers(Scalar type, protozero::pbf_reader list, const Convert& convert) {
  std::vector<Item> items;
  const auto append_all = [&](const auto& packed) {
    for (const std::uint64_t bits : packed) {
      items.push_back(convert(type, bits));
    }
  };
  while (list.next(1)) {
    if (list.wire_type() != pbf_wire_type::length_delimited) {
      items.push_back(convert(type, read_bits(list)));
    } else if (wire_of(type) == pbf_wire_type::fixed64) {
      append_all(list.get_packed_fixed64());
    } else if (wire_of(type) == pbf_wire_type::fixed32) {
      append_all(list.get_packed_fixed32());
    } else {
      append_all(list.get_packed_uint64());
    }
  }
  return items;
}

AttributeValue read_list(Scalar type, protozero::pbf_reader list) {
  if (type >= Scalar::string) {
    std::vector<std::string> texts;
    while (list.next(1, pbf_wire_type::length_delimited)) {
      texts.push_back(list.get_string());
    }
    return texts;
  }
  if (type == Scalar::boolean) {
    return read_numbers<bool>(type, list, [](Scalar, std::uint64_t bits) { return bits != 0; });
  }
  return type <= Scalar::real32
             ? AttributeValue(read_numbers<double>(type, list, real_from_bits))
             : AttributeValue(read_numbers<std::int64_t>(type, list, integer_from_bits));
}

/// The stated type if it suits an Item, and otherwise the usual one.
template <typename Item>
Scalar scalar_for(std::string_view stated) {
  const auto type =
      static_cast<Scalar>(std::ranges::find(attribute_types, stated) - attribute_types.begin());
  if constexpr (std::is_same_v<Item, bool>) {
    return Scalar::boolean;
  } else if constexpr (std::is_same_v<Item, double>) {
    return type == Scalar::real32 ? type : Scalar::real64;
  } else if constexpr (std::is_same_v<Item, std::string>) {
    return type == Scalar::bytes ? type : Scalar::string;
  } else {
    return type > Scalar::real32 && type < Scalar::boolean ? type : Scalar::int64;
  }
}

std::uint64_t bits_of(Scalar type, double value) {
  return type == Scalar::real64 ? std::bit_cast<std::uint64_t>(value)
                                : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

std::uint64_t bits_of(Scalar type, std::integral auto value) {
  return type == Scalar::sint32 || type == Scalar::sint64 ? protozero::encode_zigzag64(value)
                                                          : static_cast<std::uint64_t>(value);
}

template <typename Item>
void write_item(protozero::pbf_writer& out, std::uint32_t field, Scalar type, const Item& item) {
  if constexpr (std::is_same_v<Item, std::string>) {
    out.add_string(field, item);
  } else if (wire_of(type) == pbf_wire_type::fixed64) {
    out.add_fixed64(field, bits_of(type, item));
  } else if (wire_of(type) == pbf_wire_type::fixed32) {
    out.add_fixed32(field, static_cast<std::uint32_t>(bits_of(type, item)));
  } else {
    out.add_uint64(field, bits_of(type, item));
  }
}

struct ValueWriter {
  protozero::pbf_writer& out;
  std::string_view stated_type;

  void operator()(std::monostate /*nothing*/) const {}

  template <typename Item>
  void operator()(const Item& item) const {
    const Scalar type = scalar_for<Item>(stated_type);
    write_item(out, first_value_field + 2 * static_cast<std::uint32_t>(type), type, item);
  }

  template <typename Item>
  void operator()(const std::vector<Item>& items) const {
    const Scalar type = scalar_for<Item>(stated_type);
    std::string list;
    protozero::pbf_writer list_writer(list);
    for (const Item& item : items) {
      write_item(list_writer, 1, type, item);
    }
    out.add_message(first_value_field + 2 * static_cast<std::uint32_t>(type) + 1, list);
  }
};

}  // namespace

std::string_view stored_type(std::string_view type) {
  return type == "int64" || type == "bool" || type == "string" || type == "double" ? "" : type;
}

[[gnu::noinline]] Attribute decode_attribute(std::string_view message) {
  Attribute attribute;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    const bool is_delimited = reader.wire_type() == pbf_wire_type::length_delimited;
    const std::uint32_t value_field = reader.tag() - first_value_field;
    const bool is_list = value_field % 2 == 1;
    if (reader.tag() == 1 && is_delimited) {
      attribute.name = reader.get_string();
    } else if (value_field < 2 * attribute_types.size() && (is_delimited || !is_list)) {
      const auto type = static_cast<Scalar>(value_field / 2);
      attribute.value = is_list ? read_list(type, reader.get_message()) : read_scalar(type, reader);
      if (const auto stored = stored_type(attribute_types[value_field / 2]); !stored.empty()) {
        attribute.type = stored;
      }
    } else {
      reader.skip();
    }
  }
  return attribute;
}

[[gnu::flatten]] void decode_keyed_value(std::string_view message, KeyedValues& values) {
  protozero::pbf_reader reader(message.data(), message.size());
  if (!reader.next(1, pbf_wire_type::length_delimited)) {
    return;
  }
  const protozero::data_view name = reader.get_view();
  const std::optional<Key> key = find_key({name.data(), name.size()});
  if (!key) {
    return;
  }
  // Nearly always, one whole number follows the name, and no Attribute need be made.
  if (reader.next() && reader.wire_type() == pbf_wire_type::varint) {
    const std::uint32_t value_field = reader.tag() - first_value_field;
    const auto type = static_cast<Scalar>(value_field / 2);
    const std::uint64_t bits = reader.get_uint64();
    if (!reader && value_field < 2 * attribute_types.size() && value_field % 2 == 0 &&
        wire_of(type) == pbf_wire_type::varint) {
      values.set(*key, integer_from_bits(type, type == Scalar::boolean && bits != 0 ? 1 : bits),
                 type == Scalar::uint64);
      return;
    }
  }
  values.set(*key, decode_attribute(message));
}

void encode_attribute(const Attribute& attribute, std::string& message) {
  message.clear();
  protozero::pbf_writer out(message);
  out.add_string(1, attribute.name);
  std::visit(ValueWriter{out, attribute.type}, attribute.value);
}

}  // namespace rankcast::chakra
