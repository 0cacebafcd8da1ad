// Runs a writer and a reader in processes of their own, over loopback.
#pragma once

#include <array>
#include <functional>
#include <sluice/sluice.hpp>

namespace sluice::benchmark {

using Figures = std::array<double, 2>;

struct Side {
  Figures figures;  // what its function returned
  double seconds;   // that its function took
  double peak_mib;
};

struct Pair {
  Side writer;
  Side reader;
};

Pair run_pair(Options options, const std::function<Figures(Writer&)>& write,
              const std::function<Figures(Reader&)>& read);

double seconds_now();
// The share of a core that this process, with all its threads, uses during `call`.
double percent_of_a_core(const std::function<void()>& call);
// A field of /proc/self/status, such as "RssAnon:".
double status_mib(const std::string& field);

}  // namespace sluice::benchmark
