#include "base/error.h"

#include <gtest/gtest.h>

namespace rankcast {
namespace {

TEST(Error, CauseAndRemedyAreThePartsOfTheMessage) {
  const Error error(ErrorKind::wrong_input, "w.json", "two ranks wait:\n  0 for 1", "reorder them");
  EXPECT_STREQ(error.what(), "w.json: two ranks wait:\n  0 for 1\n  fix: reorder them");
  EXPECT_EQ(error.cause(), "w.json: two ranks wait:\n  0 for 1");
  EXPECT_EQ(error.remedy(), "reorder them");
}

TEST(Error, WithoutARemedyTheCauseIsTheWholeMessage) {
  const Error error(ErrorKind::unusable_input, "", "the file is empty", "");
  EXPECT_EQ(error.cause(), "the file is empty");
  EXPECT_EQ(error.remedy(), "");
}

}  // namespace
}  // namespace rankcast
