// A system call that failed, in words that a user can act on.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice::inline base {

// The C library's words for an errno.
std::string describe_errno(int number);

// What ran out, its limit, and what to try. Empty if the errno does not mean a shortage.
std::string shortage_advice(int number);

// what() is "ACTION: ADVICE" for a shortage, and otherwise "ACTION: " and the errno's description.
class SystemError : public std::runtime_error {
 public:
  // The action is a call's name, or a phrase such as "cannot list the network interfaces".
  SystemError(std::string_view action, int number);
  // For a call to which the errno means another shortage than usual, or with no advice, none.
  SystemError(std::string_view action, int number, std::string_view advice);

  [[nodiscard]] int number() const noexcept { return number_; }
  [[nodiscard]] std::string_view action() const noexcept { return {what(), action_size_}; }
  [[nodiscard]] std::string_view advice() const noexcept;
  // Whether a resource ran out.
  [[nodiscard]] bool is_shortage() const noexcept { return advice_size_ > 0; }

 private:
  // Both texts lie in what(), so that copying the exception cannot throw.
  int number_;
  std::size_t action_size_;
  std::size_t advice_size_;
};

// Passes on a system call's result, unless it is negative.
template <class Result>
Result checked(Result result, std::string_view action) {
  if (result < 0) throw SystemError(action, errno);
  return result;
}

// Repeats a system call that a signal has interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace sluice::inline base
