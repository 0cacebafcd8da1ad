#include "features.hpp"

namespace features {
namespace {

template <class T>
constexpr bool has_min_max = std::is_arithmetic_v<T> && !std::is_same_v<T, char>;

// Where nothing was measured, SST makes up zeros.
bool is_measured(const Job& job, const std::string& name, const adios2::Params& info) {
  const bool local_values = name == "local" && !info.at("Shape").empty();
  return job.statistics || info.at("SingleValue") == "true" || local_values;
}

template <class T>
void describe_data(Job& job, adios2::Variable<T> variable, std::ostream& out) {
  std::vector<T> data(variable.SelectionSize());
  if constexpr (!std::is_same_v<T, std::string>) data.assign(data.size(), T(untouched));
  if (!data.empty()) job.engine.Get(variable, data.data(), adios2::Mode::Sync);
  print(out, "count", variable.Count());
  print(out, "data", data);
  out << '\n';
}

template <class T>
void describe_block(const typename adios2::Variable<T>::Info& block, bool measured,
                    std::ostream& out) {
  out << "  block " << block.BlockID << " writer " << block.WriterID << " reversed "
      << block.IsReverseDims;
  print(out, "start", block.Start);
  print(out, "count", block.Count);
  if (block.IsValue) print(out, "value", std::vector{block.Value});
  if constexpr (has_min_max<T>)
    if (measured && !block.IsValue) print(out, "extremes", std::vector{block.Min, block.Max});
  out << '\n';
}

template <class T>
void describe_variable(Job& job, const std::string& name, bool measured, std::ostream& out) {
  adios2::Variable<T> variable = job.io.InquireVariable<T>(name);
  out << "  " << variable.ShapeID() << " steps " << variable.Steps();
  print(out, "shape", variable.Shape());
  print(out, "start", variable.Start());
  if constexpr (has_min_max<T>)
    if (measured) print(out, "extremes", std::vector{variable.Min(), variable.Max()});
  // SST's first selection of a joined array has only the first writer's part.
  if (name.starts_with("joined")) variable.SetSelection({variable.Start(), variable.Shape()});
  describe_data(job, variable, out);

  // ADIOS2 builds a string out of a local value's Min, which has no meaning.
  if (std::is_same_v<T, std::string> && !variable.Shape().empty()) return;
  const auto blocks = job.engine.BlocksInfo(variable, job.engine.CurrentStep());
  for (const auto& block : blocks) {
    describe_block<T>(block, measured, out);
    if (block.IsValue) continue;
    variable.SetBlockSelection(block.BlockID);
    out << "   ";
    describe_data(job, variable, out);
  }
}

void describe_entry(const char* kind, const std::string& name, const adios2::Params& info,
                    std::ostream& out) {
  out << ' ' << kind << ' ' << name;
  for (const auto& [key, value] : info) out << ' ' << key << '=' << value;
  out << '\n';
}

template <class T>
void describe_attribute(Job& job, const std::string& name, std::ostream& out) {
  const adios2::Attribute<T> attribute = job.io.InquireAttribute<T>(name);
  print(out, attribute.IsValue() ? " value" : " list", attribute.Data());
  out << '\n';
}

}  // namespace

void describe(Job& job, std::ostream& out) {
  for (const auto& [name, info] : job.io.AvailableAttributes()) {
    describe_entry("attribute", name, info, out);
#define DESCRIBE(T) \
  if (info.at("Type") == adios2::GetType<T>()) describe_attribute<T>(job, name, out);
    ADIOS2_FOREACH_STDTYPE_1ARG(DESCRIBE)
#undef DESCRIBE
  }
  for (auto [name, info] : job.io.AvailableVariables()) {
    const bool measured = is_measured(job, name, info);
    if (!measured)
      for (const char* key : {"Min", "Max"}) info.erase(key);
    describe_entry("variable", name, info, out);
#define DESCRIBE(T) \
  if (info.at("Type") == adios2::GetType<T>()) describe_variable<T>(job, name, measured, out);
    ADIOS2_FOREACH_STDTYPE_1ARG(DESCRIBE)
#undef DESCRIBE
  }
}

}  // namespace features
