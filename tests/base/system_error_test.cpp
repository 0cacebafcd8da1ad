#include "base/system_error.hpp"

#include <gtest/gtest.h>

#include "base/limits.hpp"

namespace sluice::inline base {
namespace {

TEST(SystemError, AShortageNamesItsLimit) {
  const SystemError error("cannot open it", EMFILE);
  const std::string limit = std::to_string(soft_limit(RLIMIT_NOFILE).value_or(0));
  EXPECT_TRUE(error.is_shortage());
  EXPECT_EQ(error.action(), "cannot open it");
  EXPECT_NE(error.advice().find("ulimit -n is " + limit), std::string::npos);
  EXPECT_EQ(error.what(), "cannot open it: " + std::string(error.advice()));
}

TEST(SystemError, AnyOtherErrorHasTheLibrarysWords) {
  for (const SystemError& error :
       {SystemError("write", ENOSPC), SystemError("write", EAGAIN, "")}) {
    EXPECT_FALSE(error.is_shortage());
    EXPECT_EQ(error.advice(), "");
    EXPECT_EQ(error.what(), "write: " + describe_errno(error.number()));
  }
}

TEST(SystemError, OnlyAnInterruptedCallIsRepeated) {
  int calls = 0;
  const auto call = [&] {
    errno = ++calls < 3 ? EINTR : EBADF;
    return -1;
  };
  EXPECT_THROW(checked(uninterrupted(call), "call"), SystemError);
  EXPECT_EQ(calls, 3);
}

}  // namespace
}  // namespace sluice::inline base
