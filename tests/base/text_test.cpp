#include "base/text.hpp"

#include <gtest/gtest.h>

namespace sluice::inline base {
namespace {

TEST(Text, ListsLeaveOutEmptyItems) {
  EXPECT_EQ(split(";a;;b;", ';'), (Strings{"a", "b"}));
  EXPECT_EQ(join({"", "a", "", "b", ""}, "/"), "a/b");
  EXPECT_EQ(listed({"a", "b"}), "a, b");
  EXPECT_EQ(listed({}), "none");
}

TEST(Text, OnlyAsciiLettersChangeCase) { EXPECT_EQ(lower_case("@AZ[\xc4"), "@az[\xc4"); }

TEST(Text, TrimmingKeepsInnerBlanks) {
  EXPECT_EQ(trimmed(" \ta b\r\n"), "a b");
  EXPECT_EQ(trimmed(" \n"), "");
}

}  // namespace
}  // namespace sluice::inline base
