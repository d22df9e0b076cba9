#include "base/io/config.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/print.h"

namespace rankcast {
namespace {

using test::error_of;
using testing::HasSubstr;
using testing::StartsWith;

std::string yaml_error(const std::string& text) {
  return error_of([&] { parse_yaml(text, "f"); });
}

std::string json_error(const std::string& text) {
  return error_of([&] { parse_json(text, "f"); });
}

TEST(Config, ValuesKnowTheirTypeAndPlace) {
  const Config root = parse_yaml("Link-Speed: 400Gbps\ncounts: [010, x]\non: yes\nnothing:\n", "f");
  EXPECT_EQ(root.at("link_speed").rate(), gigabytes_per_second(50));
  EXPECT_EQ(root.at("counts").items()[0].integer(0, 99), 10);
  EXPECT_TRUE(root.at("on").boolean());
  EXPECT_THAT(error_of([&] { return root.at("counts").items()[1].integer(0, 9); }),
              StartsWith("f:2:15: 'counts' is 'x'\n  fix: write a whole number from 0 to 9"));
  EXPECT_THAT(error_of([&] { return root.at("nothing").text(); }), StartsWith("f:4:1: "));
  EXPECT_THAT(error_of([&] { return root.at("size"); }), HasSubstr("'size' is missing"));
  EXPECT_THAT(error_of([&] { root.allow_keys({"link_speed", "count"}); }),
              StartsWith("f:2:1: unknown key 'counts'\n  fix: did you mean 'count'?"));
}

TEST(Config, JsonHasLinesAndColumnsDespiteComments) {
  const Config root = parse_json("// [\"\n{\"a\\\"\": -1e2/* } */,\n  \"b\": [null, {}, 7]}", "f");
  EXPECT_EQ(root.at("a\"").integer(-100, 0), -100);
  EXPECT_EQ(root.at("b").place, "f:3:3");
  EXPECT_EQ(root.at("b").items()[2].place, "f:3:19");
}

TEST(Config, JsonKeepsNumbersAsWritten) {
  EXPECT_EQ(parse_json("[18446744073709551616 ]", "f").items()[0].text(), "18446744073709551616");
  EXPECT_EQ(parse_json(" 1.50", "f").text(), "1.50");
}

TEST(Config, SyntaxErrorsHaveAPlace) {
  EXPECT_THAT(json_error("{\"a\": 1,\n}"), StartsWith("f:2:1: invalid JSON: a comma"));
  EXPECT_THAT(json_error("{\"a\": tru}"), StartsWith("f:1:10: invalid JSON"));
  EXPECT_THAT(json_error(" \n"), HasSubstr("empty"));
  EXPECT_THAT(yaml_error("a: 1\nb: [1, 2\n"), HasSubstr("invalid YAML"));
  EXPECT_THAT(yaml_error("a: 1\n---\na: 2\n"), StartsWith("f:3:1: "));
  EXPECT_THAT(yaml_error(","), StartsWith("f:1:1: "));
}

TEST(Config, NoBreakSpacesAreSpaces) {
  EXPECT_EQ(parse_yaml("a:\n\u00a0b:\u00a01\u00a0us", "f").at("a").at("b").time(), microseconds(1));
}

TEST(Config, RepeatedKeysAreRefused) {
  EXPECT_THAT(yaml_error("a_b: 1\nA-B: 2\n"), HasSubstr("twice, first at f:1:1"));
  EXPECT_THAT(json_error(R"({"a": 1, "a": 1})"), StartsWith("f:1:10: "));
  EXPECT_EQ(parse_json(R"({"g": 1, "G": 2})", "f").at("G").text(), "2");
}

TEST(Config, AliasesAndMergeKeys) {
  const Config root = parse_yaml("base: &b {x: 1, y: 2}\nmine: {<<: *b, y: 3}\n", "f");
  EXPECT_EQ(root.at("mine").at("x").text(), "1");
  EXPECT_EQ(root.at("mine").at("y").text(), "3");
  EXPECT_EQ(root.at("mine").entries().size(), 2);
  EXPECT_THAT(yaml_error("a: &a [*a]"), HasSubstr("the value that holds it"));
}

TEST(Config, NestingAndAliasGrowthAreLimited) {
  const std::string deep = std::string(100, '[') + std::string(100, ']');
  EXPECT_THAT(yaml_error(deep), HasSubstr("nested more than 64"));
  EXPECT_THAT(json_error(deep), HasSubstr("nested more than 64"));
  std::string doubling = "k0: &k0 " + std::string(10'000, 'x') + "\n";
  for (int i = 1; i < 40; ++i) {
    doubling += fmt::format("k{0}: &k{0} [*k{1}, *k{1}]\n", i, i - 1);
  }
  EXPECT_THAT(yaml_error(doubling), HasSubstr("aliases expand"));
}

}  // namespace
}  // namespace rankcast
