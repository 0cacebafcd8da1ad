// One program uses each feature of ADIOS2's public API, through any engine, and records all that
// its reader sees. The tests compare the records of two engines.
#pragma once

#include <adios2.h>

#include <iomanip>
#include <ostream>
#include <span>

namespace features {

// One rank of one side, in one step.
struct Job {
  adios2::IO io;
  adios2::Engine engine;
  std::size_t rank = 0;
  std::size_t ranks = 1;
  std::size_t step = 0;
  unsigned seed = 0;
  bool statistics = false;
};

struct Feature {
  std::string name;
  void (*write)(Job&) = nullptr;
  // What the reader does beyond `describe`.
  void (*read)(Job&, std::ostream&) = nullptr;
  std::size_t steps = 3;
  adios2::ArrayOrdering writer_order = adios2::ArrayOrdering::RowMajor;
  adios2::ArrayOrdering reader_order = adios2::ArrayOrdering::RowMajor;
  const char* stats_level = "0";
};

const std::vector<Feature>& all_features();

// Records the step's attributes and variables, with each one's blocks and data.
void describe(Job& job, std::ostream& out);

// What a reader's buffer holds where no writer fills it.
inline constexpr int untouched = 111;

template <class T>
void print(std::ostream& out, const T& element) {
  if constexpr (std::is_arithmetic_v<T>)
    out << ' ' << std::setprecision(20) << +element;
  else if constexpr (std::is_same_v<T, std::string>)
    out << ' ' << std::quoted(element);
  else
    out << ' ' << element;
}

template <class T>
void print(std::ostream& out, std::string_view label, const std::vector<T>& elements) {
  out << ' ' << label << " [";
  for (const T& element : elements) print(out, element);
  out << " ]";
}

inline std::size_t volume(const adios2::Dims& count) {
  std::size_t elements = 1;
  for (const std::size_t extent : count) elements *= extent;
  return elements;
}

}  // namespace features
