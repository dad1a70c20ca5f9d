#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "engine/eager/analysis.h"
#include "engine/eager/reference.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/support/json.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

using Text = std::vector<std::string>;

Case case_with_blocks(const Text& body, const std::string& keys = "{}") {
  return make_case({"x: float32[3]"}, body, {.format = 2, .keys = keys});
}

// Returns the elements of the first output, or the error message if the case is invalid or raises.
std::string outcome_of(const Text& body, const std::string& keys = "{}") {
  try {
    const Case program = case_with_blocks(body, keys);
    EXPECT_EQ(print_case(parse_case(print_case(program), "printed")), print_case(program));
    const Observation run = evaluate(program, Dialect::Torch).observation;
    EXPECT_EQ(evaluate(single_assignment(program), Dialect::Torch).observation.end, run.end);
    if (!run.returned()) return run.error;
    Text elements;
    for (const Number number : run.outputs.at(0).data)
      elements.push_back(print_element(number, run.outputs[0].dtype));
    return join(elements);
  } catch (const CaseError& error) {
    return error.what();
  }
}

TEST(Blocks, RunAsInPython) {
  for (const auto& [body, result] : std::vector<std::pair<Text, std::string>>{
           {{"if x.sum() > 9:", "  y = x * 2", "elif x[0] == 1:", "  y = x * 3", "else:", "  y = -x",
             "return y"},
            "3, 6, 9"},
           {{"if x.size(0) > 5: pass", "else: x.add_(1)", "return x"}, "2, 3, 4"},
           {{"for i in range(1, 3):", "\tx[i] += x[i - 1]", "return x"}, "1, 3, 6"},
           {{"y = x", "for i in range(0):", "    y = y + 1", "y.mul_(2)", "return x"}, "2, 4, 6"},
           {{"for i in range(2, -1, -1):", " for j in range(i):", "  x[i].mul_(2)", " x.add_(1)", "return x"},
            "4, 8, 15"},
           {{"while x.sum() < 20:", "    x = x * 2", "return x"}, "4, 8, 12"},
           {{"k = 0", "while k < 2 and not k == 5:", "    k += 1", "    x.add_(k)", "return x"}, "4, 5, 6"},
           {{"cond x[0] > 5:", "    y = x + 1", "else:", "    y = x - 1", "return y"}, "0, 1, 2"},
           {{"while_loop x[0] < 3:", "    x = x + 1", "return x"}, "3, 4, 5"},
           {{"with torch.no_grad():", "    x.neg_()", "    graph_break()", "    return x"}, "-1, -2, -3"},
           {{"with checkpoint():", "    y = x * 2", "    y.add_(1)", "return y"}, "3, 5, 7"},
           {{"with torch.autocast('cpu', enabled=False):", "    return x + 1"}, "2, 3, 4"},
           {{"try:", " x.add_(1)", " x.view(2)", " x.neg_()", "except Exception:", " x.mul_(2)", "return x"},
            "4, 6, 8"},
           {{"try: y = x.neg()", "except: y = x * 2", "return y"}, "-1, -2, -3"},
           {{"cond = x * 2", "return cond"}, "2, 4, 6"}})
    EXPECT_EQ(outcome_of(body), result) << join(body, "\n");
}

TEST(Numbers, FollowPythonsRules) {
  for (const auto& [expression, result] :
       std::vector<std::pair<std::string, std::string>>{{"-n // 2", "-2"},
                                                        {"-n % 2", "1"},
                                                        {"n % -2", "-1"},
                                                        {"n / 2", "1.5"},
                                                        {"-n / 2 // 1", "-2"},
                                                        {"-n / 2 % 1", "0.5"},
                                                        {"int(-n / 2)", "-1"},
                                                        {"n ** 2", "9"},
                                                        {"2 ** -n", "0.125"},
                                                        {"n << 2 | 1", "13"},
                                                        {"(n > 2) + (n > 1)", "2"},
                                                        {"(n > 2) & (n > 5)", "False"},
                                                        {"~n", "-4"},
                                                        {"n and 7", "7"},
                                                        {"n or 7", "3"},
                                                        {"max(n, 2.5)", "3"},
                                                        {"abs(1 - n)", "2"},
                                                        {"float(n % 3 == 0)", "1"},
                                                        {"x[1].item() * n", "6"},
                                                        {"x.shape[-1] + len(x) + x.ndim + x.numel()", "10"},
                                                        {"x[::2].stride(0) + x[1:].storage_offset()", "3"},
                                                        {"x[n - 2:n]", "2, 3"},
                                                        {"x.view(n, -1)[n // 2]", "2"},
                                                        {"full([n - 1], n * 0.5)", "1.5, 1.5"}})
    EXPECT_EQ(outcome_of({"n = x.size(0)", "return " + expression}), result) << expression;
  EXPECT_EQ(outcome_of({"return x * k"}, R"({"inputs": {"k": 0.5}})"), "0.5, 1, 1.5");
}

TEST(Blocks, ErrorsGiveTheLineAndTheReason) {
  for (const auto& [body, error] : std::vector<std::pair<Text, std::string>>{
           {{"if x.sum() > 0:", "x.add_(1)"}, "line 1 opens a block, and no indented line follows it"},
           {{"for i in range(2):"}, "line 1 opens a block"},
           {{"x.neg_()", "else:", "  x.neg_()"}, "program line 2: there is no 'if' at this indentation"},
           {{"if x[0]:", "    x.neg_()", "  x.neg_()"}, "program line 3: the indentation does not match"},
           {{"if x[0]:", "    return x"}, "program line 2: 'return' can't be in a branch"},
           {{"for i in range(x):", " x.neg_()"}, "put a tensor in int()"},
           {{"with open(x):", " x.neg_()"}, "program line 1: expected no_grad, autocast or checkpoint"},
           {{"with autocast():", " x.neg_()"}, "autocast needs a dtype"},
           {{"with autocast(float32):", " x.neg_()"}, "autocast takes bfloat16, float16 or enabled=False"},
           {{"try:", " x.neg_()", "return x"}, "the 'try' on line 1 has no 'except'"},
           {{"if x[0]:", " x.neg_()", "except:", " pass"}, "line 3: there is no 'try' at this indentation"},
           {{"try:", " x.neg_()", "except IndexError:", " pass"}, "line 3: expected 'Exception'"},
           {{"with checkpoint():", " return x"}, "'return' can't be in a checkpointed region"},
           {{"with checkpoint():", " x.neg_()"}, "a write from a recomputed region to a tensor outside it"},
           {{"try:", " x[(x * 2).long()] = 0", "except:", " pass"}, "a write that may fail part of the way"},
           {{"n = x.size(0)", "y = n.bit_length()"}, "program line 2: 'n' is a number, not a tensor"},
           {{"n = x.size(0)", "n = x + n"}, "'n' names both a tensor and a number"},
           {{"y = x[0] > 9 and x.add_(1)"}, "the right side of 'and' may not write"},
           {{"if x:", " x.neg_()"}, "only a tensor of one element is a number"},
           {{"if x[0] > 9:", " y = -x", "return y"}, "a name that the branches taken leave unassigned"},
           {{"if x.exp().sum() > 9:", " x.neg_()"}, "a branch that rounding could decide"},
           {{"while True:", " x.neg_()"}, "more than the limit of 20000 statements"},
           {{"return x.size(0) // (x.dim() - 1)"}, "division by zero"}})
    EXPECT_THAT(outcome_of(body), testing::HasSubstr(error)) << join(body, "\n");
}

TEST(Training, KeysAreCheckedAndAfterSeesTheCallersNames) {
  const Text body = {"t = x + 1", "y = t * 2", "return y"};
  EXPECT_EQ(outcome_of(body, R"({"setup": ["v = x[:1]"], "after": ["y += v"]})"), "5, 7, 9");
  for (const auto& [keys, error] : std::vector<std::pair<std::string, std::string>>{
           {R"j({"after": ["t.neg_()"]})j", "after line 1: 't' is not defined"},
           {R"({"backward": true})", "backward: no input has"},
           {R"({"inputs": {"x": {"dtype": "int64", "requires_grad": true}}})",
            "only floats and complex numbers"},
           {R"({"inputs": {"x": {"require_grad": true}}})", "did you mean 'requires_grad'"},
           {R"({"state": {"y": "buffer"}})", "state: 'y' is not among 'args'"},
           {R"({"state": {"x": "field"}})", "list, dict, buffer, parameter, captured"}})
    EXPECT_THAT(outcome_of(body, keys), testing::HasSubstr(error));
}

TEST(Hooks, ApplyOneOpOfTheTableAndWriteNothing) {
  const std::string leaf = R"({"inputs": {"x": {"requires_grad": true}}})";
  EXPECT_EQ(outcome_of({"x.register_hook(lambda g: g.clamp(0, 1))", "return x + 1"}, leaf), "2, 3, 4");
  for (const auto& [line, error] : std::vector<std::pair<std::string, std::string>>{
           {"x.register_hook(print)", "expected a lambda"},
           {"x.register_hook(lambda g: g * x)", "uses no other tensor"},
           {"x.register_hook(lambda g: g.neg().neg())", "a hook applies one op"},
           {"x.register_hook(lambda g: g.neg_())", "writes nothing"},
           {"x.register_hook(lambda g: g.repeat(9))", "a pointwise op"},
           {"x.register_hook(lambda g: load(g))", "unknown op 'load'"},
           {"h = x.register_hook(lambda g: -g)", "register_hook has no result"},
           {"ops.layer.register_hook(lambda g: -g)", "defines no module 'layer'"}})
    EXPECT_THAT(outcome_of({line}, leaf), testing::HasSubstr(error)) << line;
}

TEST(Autocast, ALeafWhoseCachedCastIsReusedAfterAChangeIsUndefined) {
  // Autocast leaves float64 alone, so the engine needs no framework.
  const std::string keys = R"({"inputs": {"x": {"dtype": "float64", "requires_grad": true}}})";
  const auto outcome = [&](const char* indent, const char* line) {
    return outcome_of(
        {"with autocast(bfloat16):", "  y = x * 2", fmt::format("{}with no_grad(): {}", indent, line),
         fmt::format("{}with autocast(bfloat16): y = x * 2", indent), "return y"},
        keys);
  };
  EXPECT_EQ(outcome("", "x.add_(1)"), "4, 6, 8");
  EXPECT_THAT(outcome("  ", "x.add_(1)"), testing::HasSubstr("cached cast"));
  EXPECT_THAT(outcome("  ", "z = x + 1"), testing::HasSubstr("cached cast"));
}

TEST(Blocks, ACaughtErrorOfACustomOpThatWritesIsUndefined) {
  const std::string keys =
      R"j({"custom_ops": {"f": {"args": ["p"], "writes": ["p"], "program": ["p.neg_()", "p.view(2).neg_()"]}}})j";
  EXPECT_THAT(outcome_of({"try: ops.f(x)", "except: pass", "return x"}, keys),
              testing::HasSubstr("part of the way"));
}

TEST(CallSettings, AreCheckedAndACaughtCallKeepsItsEarlierWrites) {
  const Text body = {"x.add_(1)", "x.view(n)", "x.mul_(2)", "return x"};
  const std::string calls = R"({"inputs": {"n": 3, "bad": 2}, "args": ["x", "n"], "warmup": [["x", "bad"]])";
  EXPECT_EQ(outcome_of(body, calls + R"(, "catch": true})"), "6, 8, 10");
  EXPECT_THAT(outcome_of(body, calls + "}"), testing::HasSubstr("view"));
  const auto with_op = [](const std::string& keys) {
    return R"j({"custom_ops": {"f": {"args": ["p"], "program": ["return p.neg()"], )j" + keys + "}}}";
  };
  for (const auto& [keys, error] : std::vector<std::pair<std::string, std::string>>{
           {R"({"autocast": "float32"})", R"(autocast: expected "bfloat16" or "float16")"},
           {R"({"memory_budget": 2})", "memory_budget: expected a number from 0 to 1"},
           {R"({"random": true})", R"(random: expected "pinned" or "free")"},
           {R"j({"between": ["x.neg_()"]})j", "between line 1: only hooks"},
           {with_op(R"("transforms": ["hessian"])"), "vmap, grad, jvp"},
           {with_op(R"("transforms": ["grad"], "module": true)"), "only one of"},
           {with_op(R"("transforms": ["grad", "grad", "grad", "grad", "grad"])"), "limit of 4"}})
    EXPECT_THAT(outcome_of({"return x"}, keys), testing::HasSubstr(error)) << keys;
}

TEST(Blocks, RandomProgramsAreRejectedOrRoundTripAndEvaluate) {
  const Text lines = {"if x[0] > k:",
                      "elif k:",
                      "else:",
                      "for i in range(k):",
                      "while k < 3:",
                      "with no_grad():",
                      "with checkpoint():",
                      "try:",
                      "except Exception:",
                      "x.view(k)",
                      "cond x[1] > 0:",
                      "while_loop x[0] < 5:",
                      "k += 1",
                      "k = x.size(0) % 2",
                      "x = x + k",
                      "x[:k].mul_(2)",
                      "y = x",
                      "y.add_(i)",
                      "pass",
                      "graph_break()",
                      "if not k: x.neg_()",
                      "k = int(y.sum()) // k",
                      "x = x.roll(k)",
                      "return y, k"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int ran = 0;
  for (int round = 0; round < 1300; ++round) {
    Text body = {"k = 1"};
    for (std::size_t depth = 0; random() % 6 != 0;) {
      depth = body.back().ends_with(':') ? depth + 1 : random() % (depth + 1);
      body.push_back(std::string(2 * depth, ' ') + lines[random() % lines.size()]);
    }
    if (body.back().find("return") == std::string::npos) body.emplace_back("return x");
    const std::string outcome = outcome_of(body);
    ran += outcome.find(": ") == std::string::npos ? 1 : 0;
  }
  EXPECT_GT(ran, 250);
}

}  // namespace
}  // namespace conform
