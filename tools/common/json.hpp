#pragma once

#include <nlohmann/json.hpp>

#include "tools/common/process_group.hpp"
#include "tools/common/terminal.hpp"

// An empty optional is null.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) { to = from ? json(*from) : json(); }
  static void from_json(const json& from, std::optional<T>& to) {
    to = from.is_null() ? std::optional<T>() : from.get<T>();
  }
};

namespace sluice::tools {

using Json = nlohmann::json;

// One line of ASCII, so it is safe on a terminal too. Invalid UTF-8 becomes U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { print(to_text(json) + '\n'); }

template <class T>
T from_text(const std::string& text) {
  return Json::parse(text).get<T>();
}

// Every rank's value on the root, and nothing elsewhere.
template <class T>
std::vector<T> gather(const ProcessGroup& group, const T& mine) {
  std::vector<T> all;
  for (const std::string& text : group.gather(to_text(mine))) all.push_back(from_text<T>(text));
  return all;
}

template <class T>
T broadcast(const ProcessGroup& group, const T& value) {
  return from_text<T>(group.broadcast(to_text(value)));
}

}  // namespace sluice::tools
