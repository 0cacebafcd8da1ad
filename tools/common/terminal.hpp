// Output for people. Colour, wrapping and progress appear only on a terminal.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::tools {

// To stdout, at once. Throws if it cannot be written.
void print(std::string_view text);
// One line to stderr.
void print_notice(std::string_view text);

struct WindowSize {
  std::size_t columns;
  std::size_t rows;
};

// Empty unless stdout is a terminal that takes escape sequences.
std::optional<WindowSize> window();

enum class Style { plain, heading, faint, good, doubtful, bad };

// Text that is safe to show, whoever chose it.
class Cell {
 public:
  Cell(std::string_view text, Style style = Style::plain);
  Cell(const std::string& text) : Cell(std::string_view(text)) {}
  Cell(const char* text) : Cell(std::string_view(text)) {}

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Style style() const { return style_; }

 private:
  std::string text_;
  Style style_;
};

// Aligned columns. A row's last cell takes the rest of the line, so it widens no column.
class Table {
 public:
  Table() = default;
  // A heading that starts with '>' aligns its column to the right.
  Table(std::initializer_list<std::string_view> headings);

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  [[nodiscard]] std::string render() const;

 private:
  [[nodiscard]] bool aligns_right(std::size_t column) const {
    return column < right_.size() && right_[column];
  }
  [[nodiscard]] std::vector<std::size_t> column_widths() const;

  std::vector<bool> right_;
  std::vector<std::vector<Cell>> rows_;
};

// A paragraph of its own.
std::string line(const Cell& cell);

// One line on stderr that each update replaces, and that is gone in the end.
class Progress {
 public:
  explicit Progress(bool wanted = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void show(std::string_view text) const;

 private:
  bool visible_;
};

}  // namespace sluice::tools
