#include "tools/common/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <sluice/error.hpp>

#include "base/system_error.hpp"
#include "base/text.hpp"

namespace sluice::tools {
namespace {

constexpr std::size_t column_gap = 2;
// One very long name should not push every row aside.
constexpr std::size_t widest_column = 48;
constexpr std::size_t narrowest_paragraph = 24;

// Open MPI gives each rank a pseudo-terminal, even when its own output goes to a file.
bool is_terminal(int fd) {
  return isatty(fd) == 1 && base::environment("TERM") != "dumb" &&
         base::environment("OMPI_COMM_WORLD_RANK").empty();
}

std::string styled(std::string_view text, Style style) {
  constexpr std::array codes{0, 1, 2, 32, 33, 31};
  static const bool colour = is_terminal(STDOUT_FILENO) && base::environment("NO_COLOR").empty();
  if (!colour || style == Style::plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(style)), text);
}

// As fmt measures it when it pads.
std::size_t width_of(std::string_view text) {
  const std::size_t roomy = 2 * text.size() + 1;
  return roomy - (fmt::formatted_size("{:{}}", text, roomy) - text.size());
}

// Breaks at spaces to fit the window, and indents the later lines.
std::string wrapped(const Cell& cell, std::size_t indent, std::optional<WindowSize> size) {
  std::string_view rest = cell.text();
  std::string result;
  if (size && size->columns >= indent + narrowest_paragraph) {
    const std::size_t room = size->columns - indent;
    while (rest.size() > room) {
      std::size_t space = rest.rfind(' ', room);
      if (space == std::string_view::npos) space = rest.find(' ');
      if (space == std::string_view::npos) break;
      result += styled(rest.substr(0, space), cell.style()) + '\n' + std::string(indent, ' ');
      rest.remove_prefix(space + 1);
    }
  }
  return result + styled(rest, cell.style());
}

// With stderr broken, there is nobody left to tell.
void print_to_stderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

void print(std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  // No advice: for an output, EAGAIN and EFBIG do not mean what they usually do.
  if (!written || std::fflush(stdout) != 0)
    throw base::SystemError("cannot write the output", errno, "");
}

void print_notice(std::string_view text) {
  // The library's errors start with its name already.
  print_to_stderr((text.starts_with("sluice ") ? "" : "sluice: ") + printable(text) + '\n');
}

std::optional<WindowSize> window() {
  if (!is_terminal(STDOUT_FILENO)) return std::nullopt;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return WindowSize{80, 24};
  return WindowSize{size.ws_col, size.ws_row};
}

Cell::Cell(std::string_view text, Style style) : text_(printable(text)), style_(style) {}

Table::Table(std::initializer_list<std::string_view> headings) : rows_(1) {
  for (const std::string_view heading : headings) {
    right_.push_back(heading.starts_with('>'));
    rows_.front().emplace_back(heading.substr(right_.back() ? 1 : 0), Style::heading);
  }
}

std::vector<std::size_t> Table::column_widths() const {
  std::vector<std::size_t> widths;
  for (const std::vector<Cell>& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t width = width_of(row[column].text());
      if ((column + 1 < row.size() || aligns_right(column)) && width <= widest_column)
        widths[column] = std::max(widths[column], width);
    }
  }
  return widths;
}

std::string Table::render() const {
  const std::vector<std::size_t> widths = column_widths();
  const std::optional<WindowSize> size = window();
  std::string result;
  for (const std::vector<Cell>& row : rows_) {
    std::size_t indent = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::size_t width = width_of(cell.text());
      const std::string padding(std::max(widths[column], width) - width, ' ');
      if (aligns_right(column))
        result += padding + styled(cell.text(), cell.style());
      else if (column + 1 < row.size())
        result += styled(cell.text(), cell.style()) + padding;
      else
        result += wrapped(cell, indent, size);
      result.append(column_gap, ' ');
      indent += width + padding.size() + column_gap;
    }
    while (result.ends_with(' ')) result.pop_back();
    result += '\n';
  }
  return result;
}

std::string line(const Cell& cell) { return wrapped(cell, 0, window()) + '\n'; }

Progress::Progress(bool wanted) : visible_(wanted && is_terminal(STDERR_FILENO)) {}

void Progress::show(std::string_view text) const {
  // Wrapping is off meanwhile, and the cursor returns, so that a log line overwrites this one.
  if (visible_) print_to_stderr("\r\x1b[K\x1b[?7l" + printable(text) + "\x1b[?7h\r");
}

}  // namespace sluice::tools
