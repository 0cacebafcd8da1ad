#include "tools/inspect/status_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

namespace sluice::tools {
namespace {

using Bytes = std::span<const std::byte>;

Json hex_json(Bytes bytes) {
  const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return fmt::format("{:02x}", fmt::join(octets, ""));
}

template <class T>
Json number_json(Bytes bytes) {
  if (bytes.size() != sizeof(T)) return hex_json(bytes);  // from another kind of machine
  T number;
  std::memcpy(&number, bytes.data(), sizeof number);
  if constexpr (std::is_floating_point_v<T>) {
    // By way of its shortest text, so that 0.1f stays 0.1. JSON has no NaN or infinity.
    const std::string text = fmt::format("{}", number);
    const double nearest = std::strtod(text.c_str(), nullptr);
    return std::isfinite(nearest) ? Json(nearest) : Json(text);
  } else {
    return number;
  }
}

template <class T>
Json complex_json(Bytes bytes) {
  const std::size_t half = bytes.size() / 2;
  return Json::array({number_json<T>(bytes.first(half)), number_json<T>(bytes.subspan(half))});
}

Json element_json(Type type, Bytes bytes) {
  if (type != Type{type.element, type.size}) return hex_json(bytes);  // another long double
  // clang-format off
  switch (type.element) {
    case Element::character: return std::string(1, static_cast<char>(bytes.front()));
    case Element::int8: return number_json<std::int8_t>(bytes);
    case Element::int16: return number_json<std::int16_t>(bytes);
    case Element::int32: return number_json<std::int32_t>(bytes);
    case Element::int64: return number_json<std::int64_t>(bytes);
    case Element::uint8: return number_json<std::uint8_t>(bytes);
    case Element::uint16: return number_json<std::uint16_t>(bytes);
    case Element::uint32: return number_json<std::uint32_t>(bytes);
    case Element::uint64: return number_json<std::uint64_t>(bytes);
    case Element::float32: return number_json<float>(bytes);
    case Element::float64: return number_json<double>(bytes);
    case Element::long_double: return number_json<long double>(bytes);
    case Element::complex64: return complex_json<float>(bytes);
    case Element::complex128: return complex_json<double>(bytes);
    case Element::complex_long_double: return complex_json<long double>(bytes);
    default: return hex_json(bytes);
  }
  // clang-format on
}

Json variable_json(const Variable& variable) {
  Json blocks = Json::array();
  for (const Block& block : variable.blocks)
    blocks.push_back({{"writer_rank", block.writer_rank},
                      {"start", block.box.start},
                      {"count", block.box.count}});
  return {{"name", variable.name},
          {"kind", to_string(variable.kind)},
          {"type", to_string(variable.type)},
          {"shape", variable.shape},
          {"blocks", std::move(blocks)},
          {"tag", variable.tag}};
}

Json reader_json(const ReaderStatus& reader) {
  Json json = reader.job;
  json.update({{"id", reader.id},
               {"lag", reader.steps_held},
               {"released", reader.steps_released},
               {"skipped", reader.steps_skipped},
               {"last_released", reader.last_released},
               {"blocked_writer_secs", reader.blocked_writer.count()}});
  return json;
}

}  // namespace

Json value_json(const Attribute& attribute) {
  Json list = attribute.strings;
  const std::uint64_t size = attribute.type.size;
  for (Bytes rest = attribute.data; size != 0 && rest.size() >= size; rest = rest.subspan(size))
    list.push_back(element_json(attribute.type, rest.first(size)));
  return attribute.is_list || list.empty() ? list : list.front();
}

Json status_json(const std::string& name, const StreamStatus& status) {
  Json json{{"ok", true},
            {"name", name},
            {"writer", status.writer},
            {"state", to_string(status.state)},
            {"step", status.step},
            {"age_secs", status.age.count()},
            {"blocked_secs", status.blocked.count()},
            {"queued", status.counts.queued},
            {"dropped", status.counts.dropped},
            {"unread", status.counts.unread},
            {"skipped", status.counts.skipped},
            {"bytes", status.bytes_queued},
            {"queue_depth", status.queue_depth},
            {"queue_limit", status.queue_limit},
            {"steps_on_disk", status.steps_on_disk},
            {"readers", Json::array()},
            {"variables", Json::array()},
            {"attributes", Json::array()}};
  if (status.recording)
    json["recording"] = {{"steps", status.recording->steps},
                         {"complete", status.recording->is_complete}};
  for (const ReaderStatus& reader : status.readers) json["readers"].push_back(reader_json(reader));
  for (const Variable& variable : status.variables)
    if (!variable.auxiliary) json["variables"].push_back(variable_json(variable));
  for (const Attribute& attribute : status.attributes)
    json["attributes"].push_back({{"name", attribute.name},
                                  {"type", to_string(attribute.type)},
                                  {"value", value_json(attribute)}});
  return json;
}

}  // namespace sluice::tools
