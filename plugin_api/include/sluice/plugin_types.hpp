// The plugin ABI's values as C++ types, for plugins and hosts alike. plugin.h has their meaning.
#pragma once

#include <sluice/plugin.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sluice::plugin {

using ByteView = std::span<const std::byte>;
using Secret = std::array<std::byte, SLUICE_SECRET_SIZE>;
using OptionList = std::vector<std::pair<std::string, std::string>>;

// A failing status and its text. It is thrown on either side of the ABI, never across it.
class Failure : public std::runtime_error {
 public:
  Failure(sluice_status status, const std::string& text) : runtime_error(text), status_(status) {}
  [[nodiscard]] sluice_status status() const noexcept { return status_; }

 private:
  sluice_status status_;
};

struct Config {
  std::uint32_t role = SLUICE_ROLE_WRITER;
  std::uint32_t host_rank = 0;
  std::chrono::milliseconds peer_timeout{30'000};
  Secret secret{};
  std::string network_interface;
  std::string data_interface;
  std::string fabric_provider;
  OptionList options;
  std::function<void(int level, const std::string& text)> log = [](int, const std::string&) {};
  std::uint32_t encryption = SLUICE_ENCRYPTION_AUTO;
  std::uint32_t compression = SLUICE_COMPRESSION_AUTO;
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
  std::string proxy{};
  std::uint64_t host_ranks = 0;
};

struct Finding {
  std::uint32_t verdict = SLUICE_FINDING_NOTE;
  std::string subject;
  std::string detail;
  std::string advice;
  OptionList options;
};

inline ByteView from_abi(sluice_bytes bytes) {
  return {static_cast<const std::byte*>(bytes.data), bytes.size};
}

inline sluice_bytes to_abi(ByteView bytes) { return {bytes.data(), bytes.size()}; }

inline OptionList from_abi(const sluice_option* options, std::uint64_t count) {
  OptionList list;
  for (const sluice_option& option : std::span(options, count))
    list.emplace_back(option.key, option.value);
  return list;
}

// The result points into `list`.
inline std::vector<sluice_option> to_abi(const OptionList& list) {
  std::vector<sluice_option> options;
  options.reserve(list.size());
  for (const auto& [key, value] : list) options.push_back({key.c_str(), value.c_str()});
  return options;
}

}  // namespace sluice::plugin
