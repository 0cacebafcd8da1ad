// One side of a stream of 64 MiB steps. step.py does the same work in Python; compare.py runs both.
#include <chrono>
#include <iostream>
#include <sluice/sluice.hpp>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t elements = 8 << 20;
constexpr std::uint64_t stamp_every = 512;  // one element a page changes in each step
constexpr std::uint64_t warm_up_steps = 5;

sluice::Box whole() { return {{0}, {elements}}; }

void write_steps(const std::string& name, std::uint64_t steps) {
  std::vector<double> field(elements, 1.0);
  sluice::Writer writer(name);
  for (std::uint64_t step = 0; step < warm_up_steps + steps; ++step) {
    for (std::uint64_t i = 0; i < elements; i += stamp_every) field[i] = static_cast<double>(step);
    writer.begin_step();
    writer.put<double>("field", {elements}, whole(), field);
    writer.end_step();
  }
  writer.close();
}

void check(std::span<const double> field, std::uint64_t step) {
  for (std::uint64_t i = 0; i < elements; i += stamp_every)
    if (field[i] != static_cast<double>(step)) throw std::runtime_error("wrong bytes");
}

void read_steps(const std::string& name, std::uint64_t steps, bool view) {
  std::vector<double> field(elements);
  sluice::Reader reader(name);
  Clock::time_point began;
  while (reader.begin_step() == sluice::StepStatus::ok) {
    if (!view) {
      reader.get<double>("field", whole(), field);
      reader.wait();
    }
    check(view ? reader.view<double>("field", 0) : field, reader.step());
    if (reader.step() + 1 == warm_up_steps) began = Clock::now();
    if (reader.step() + 1 == warm_up_steps + steps)
      std::cout << std::chrono::duration<double>(Clock::now() - began).count() / steps << '\n';
    reader.end_step();
  }
  reader.close();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "write" && words[0] != "out" && words[0] != "view"))
    throw std::runtime_error("usage: sluice_step_benchmark write|out|view NAME STEPS");
  if (words[0] == "write")
    write_steps(words[1], std::stoull(words[2]));
  else
    read_steps(words[1], std::stoull(words[2]), words[0] == "view");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
