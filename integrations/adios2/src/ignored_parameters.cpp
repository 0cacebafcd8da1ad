#include "ignored_parameters.hpp"

#include <array>
#include <vector>

#include "messages.hpp"
#include "words.hpp"

namespace sluice::adios {
namespace {

constexpr auto keys_with_any_value = std::to_array<std::string_view>(
    {"AsyncWrite", "CollectiveMetadata", "ControlModule", "ControlTransport", "IsRowMajor",
     "Profile", "RemoteGroup", "StreamReader", "WANDataTransport"});

// Empty unless `key` takes one of a few words.
std::vector<std::string_view> choices_for(std::string_view key) {
  if (key == "marshalmethod") return {"BP5", "BP", "FFS"};
  if (key == "compressionmethod") return {"none", "zfp"};
  if (key == "cpcommpattern") return {"Min", "Peer"};
  if (key == "speculativepreloadmode") return {"Auto", "On", "Off"};
  if (key == "readershortcircuitreads" || key == "useonetimeattributes")
    return {"true", "false", "on", "off", "yes", "no", "1", "0"};
  return {};
}

std::string one_of(const std::vector<std::string_view>& choices) {
  std::string text;
  for (const std::string_view choice : choices)
    text.append(text.empty() ? "one of " : ", ").append(choice);
  return text;
}

// By SST's rule, which reads the digits at the front.
bool is_integer(const std::string& value) try {
  std::ignore = std::stoi(value);
  return true;
} catch (const std::logic_error&) {
  return false;
}

}  // namespace

bool accept_ignored_parameter(std::string_view stream, const std::string& key,
                              const std::string& value) {
  const auto refusal = [&](const std::string& expected) {
    return std::invalid_argument(about(stream, key + " is " + expected + ", not '" + value + "'"));
  };
  if (const std::vector<std::string_view> choices = choices_for(lower(key)); !choices.empty()) {
    if (!is_among(value, choices)) throw refusal(one_of(choices));
    return true;
  }
  if (lower(key) == "specautonodethreshold") {
    if (!is_integer(value)) throw refusal("a whole number");
    return true;
  }
  return is_among(key, keys_with_any_value);
}

}  // namespace sluice::adios
