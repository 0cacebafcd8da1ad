// Splits SLUICE_OPTIONS into its entries, however a person or a batch script has spelt the list.
#pragma once

#include <sluice/options.hpp>
#include <span>

namespace sluice::stream {

// Spaces, commas or semicolons come between entries. They may stand inside a value too, as in
// DataTransport=shm,sockets, so an entry ends only where the next Key= begins. Quotes around a
// value keep it whole. Throws invalid_option.
std::vector<Options::Entry> split_options(std::string_view text,
                                          std::span<const std::string_view> known_keys);

}  // namespace sluice::stream
