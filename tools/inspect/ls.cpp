// sluice ls
#include "tools/inspect/ls.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/common/units.hpp"
#include "tools/inspect/status_json.hpp"
#include "tools/inspect/status_text.hpp"

namespace sluice::tools {
namespace {

std::string extents(const Dims& dims) { return fmt::format("{}", fmt::join(dims, " x ")); }

std::string size_of(const Variable& variable) {
  if (variable.type == string_type) return "";
  double bytes = 0;
  for (const Block& block : variable.blocks)
    bytes += static_cast<double>(volume(block.box.count)) * static_cast<double>(variable.type.size);
  return format_bytes(bytes);
}

std::string place_of(const Block& block, Kind kind) {
  std::string text = fmt::format("rank {}", block.writer_rank);
  if (kind != Kind::value) text += ": " + extents(block.box.count);
  if (kind == Kind::global_array) text += fmt::format(" at ({})", fmt::join(block.box.start, ", "));
  return text;
}

std::string variable_table(const std::vector<Variable>& variables, bool show_blocks) {
  Table table{"VARIABLE", "TYPE", "SHAPE", ">BLOCKS", ">SIZE"};
  for (const Variable& variable : variables) {
    if (variable.auxiliary) continue;
    table.add({variable.name, to_string(variable.type),
               variable.kind == Kind::global_array ? extents(variable.shape)
                                                   : std::string(to_string(variable.kind)),
               std::to_string(variable.blocks.size()), size_of(variable)});
    for (std::size_t i = 0; show_blocks && i < variable.blocks.size(); ++i)
      table.add({{fmt::format("  block {}", i), Style::faint},
                 {place_of(variable.blocks[i], variable.kind), Style::faint}});
  }
  return table.render();
}

// A long list is cut short; the JSON has all of it.
std::string value_text(const Attribute& attribute) {
  constexpr std::size_t most_shown = 8;
  const Json value = value_json(attribute);
  const auto text_of = [](const Json& element) {
    return element.is_string() ? '"' + element.get<std::string>() + '"' : to_text(element);
  };
  if (!attribute.is_list) return text_of(value);
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(value.size(), most_shown); ++i)
    shown.push_back(text_of(value[i]));
  if (value.size() > most_shown) shown.push_back(fmt::format("... {} in all", value.size()));
  return fmt::format("[{}]", fmt::join(shown, ", "));
}

std::string attribute_table(const std::vector<Attribute>& attributes) {
  Table table{"ATTRIBUTE", "TYPE", "VALUE"};
  for (const Attribute& attribute : attributes)
    table.add({attribute.name, to_string(attribute.type), value_text(attribute)});
  return table.render();
}

// A mistyped name should not cost the usual minute.
Options impatient(const Options& given) {
  Options options{{"OpenTimeoutSecs", "3"}};
  for (const auto& [key, value] : given.entries()) options.set(key, value);
  return options;
}

}  // namespace

bool ls(Invocation& invocation, const std::string& name, bool show_blocks) {
  if (!invocation.launch.join("ls " + name).is_root()) return true;
  const std::string stream = stream_name(name);
  Observer observer(stream, impatient(invocation.options));
  const StreamStatus& status = observer.contents();
  if (invocation.json) {
    print_json(status_json(stream, status));
    return true;
  }
  std::string text = overview(stream, status).render() + '\n';
  if (!status.variables.empty()) text += variable_table(status.variables, show_blocks) + '\n';
  if (!status.attributes.empty()) text += attribute_table(status.attributes) + '\n';
  print(text + reader_table(status));
  return true;
}

}  // namespace sluice::tools
