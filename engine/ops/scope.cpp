#include "engine/ops/scope.h"

#include "engine/ops/op.h"
#include "engine/support/error.h"

namespace conform {
namespace {

// Calls visit(op, name) for each name by which a statement can call an op.
template <class Visit>
void for_each_callee_name(const Visit& visit) {
  for (const Op& op : op_table()) {
    visit(op, std::string(op.name));
    if ((signature_of(op).calls & (kInPlace | kInPlaceFunction | kInPlaceOperator)) != 0)
      visit(op, callee_name({.op = &op, .form = Form::InPlace}));
  }
}

Words callee_names_of(const std::vector<std::string>& names) {
  Words found;
  for (const std::string& name : names) {
    std::vector<std::string> all;
    bool is_known = false;
    for_each_callee_name([&](const Op& op, const std::string& callee) {
      all.push_back(callee);
      if (callee != name && op.name != name && op.alias_of != name) return;
      found.insert(callee);
      is_known = true;
    });
    if (!is_known) throw CaseError("unknown op " + quote(name) + did_you_mean(name, all));
  }
  return found;
}

}  // namespace

void Scope::keep_ops(const std::vector<std::string>& names) {
  if (names.empty()) throw CaseError("expected at least one op");
  only_table = true;
  const Words kept = callee_names_of(names);
  for_each_callee_name([&](const Op&, const std::string& callee) {
    if (!kept.contains(callee)) skipped.insert(callee);
  });
}

void Scope::skip_ops(const std::vector<std::string>& names) { skipped.merge(callee_names_of(names)); }

void Scope::keep_dtypes(const std::vector<std::string>& names) {
  DTypeSet kept;
  for (const std::string& name : names) kept = kept | DTypeSet{dtype_named(name)};
  narrow_to({.dtypes = kept});
}

void Scope::narrow_to(const Scope& other) {
  skipped.insert(other.skipped.begin(), other.skipped.end());
  only_table |= other.only_table;
  dtypes = dtypes & other.dtypes;
  if (dtypes.empty()) throw CaseError("no dtype is left to generate programs with");
}

bool Scope::skips(const Statement& statement) const {
  return (only_table && statement.op->unmodelled && !is_python_op(statement)) ||
         (!skipped.empty() && skipped.contains(callee_name(statement)));
}

}  // namespace conform
