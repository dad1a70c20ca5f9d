#include <gtest/gtest.h>

#include <map>
#include <set>

#include "engine/ops/op.h"
#include "engine/ops/spelling.h"
#include "fuzz/generator/generator.h"

namespace conform {
namespace {

TEST(OpTable, EveryRecordHasTheFunctionsThatItsRoleNeeds) {
  for (const Op& op : op_table()) {
    const bool views = op.role == Role::View || op.role == Role::MaybeView || op.role == Role::Metadata;
    const bool computes = op.role != Role::View && op.role != Role::Metadata;
    EXPECT_TRUE(!views || op.view != nullptr) << op.name;
    EXPECT_TRUE(!computes || op.kernel != nullptr) << op.name;
    EXPECT_NE(op.calls(), 0) << op.name;
    EXPECT_EQ((op.calls() & kOperator) != 0, !op.symbol.empty()) << op.name;
  }
}

TEST(OpTable, EveryStatementHasOnlyTheEffectsThatItsRoleAllows) {
  using Kind = Effect::Kind;
  const std::map<Role, std::set<Kind>> allowed = {{Role::Pure, {Kind::Fresh}},
                                                  {Role::View, {Kind::View, Kind::Same}},
                                                  {Role::MaybeView, {Kind::Fresh, Kind::View, Kind::Same}},
                                                  {Role::Write, {Kind::Write, Kind::Same}},
                                                  {Role::Metadata, {Kind::Relayout, Kind::Same}},
                                                  {Role::Retype, {Kind::Rebind, Kind::Write, Kind::Same}}};
  std::set<std::string> wrong;
  std::set<Role> met;
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) {
    Generator generator({.dialect = dialect, .statements = 12, .illegal_percent = 0});
    for (int index = 0; index < 1500; ++index) {
      Choices choices(1, index);
      const Case program = generator.generate(choices).program;
      for (const Step& step : evaluate(program, dialect, {.trace = true}).trace.steps) {
        // `out=` may resize its destination first.
        if (step.phase != Step::Phase::Call || program.body[step.statement].form == Form::Out) continue;
        const Statement& statement = program.body[step.statement];
        const Role role = *met.insert(role_of(statement, dialect)).first;
        for (const Product& product : step.products) {
          if (!allowed.at(role).contains(product.kind))
            wrong.insert(std::string(to_string(dialect)) + " " + callee_name(statement));
        }
      }
    }
  }
  EXPECT_EQ(met.size(), allowed.size());
  EXPECT_EQ(wrong, std::set<std::string>());
}

// A record would go untested if an earlier overload shadowed it, or if its `draw` never found legal
// arguments.
TEST(OpTable, EveryRecordIsGeneratedAndSpelledInEachOfItsDialects) {
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) {
    Generator generator({.dialect = dialect, .statements = 12, .illegal_percent = 0});
    std::set<const Op*> missing;
    for (const Op& op : op_table()) {
      if (op.in(dialect).calls != 0) missing.insert(&op);
    }
    for (int index = 0; index < 50000 && !missing.empty(); ++index) {
      Choices choices(1, index);
      const Case program = generator.generate(choices).program;
      for (const Statement& statement : program.body) {
        if (missing.erase(statement.op) == 0) continue;
        EXPECT_FALSE(python_statement(statement, program.names, dialect).empty());
      }
    }
    for (const Op* op : missing)
      ADD_FAILURE() << op->name << " is never generated for " << to_string(dialect);
  }
}

}  // namespace
}  // namespace conform
