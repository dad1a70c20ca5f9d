#include <fmt/core.h>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "reports/columns.h"
#include "reports/json_lines.h"

namespace conform {
namespace {

std::string eval_text(const std::string& path, const Case& program, const Reference& reference) {
  if (reference.status == Reference::Status::Defined || reference.status == Reference::Status::Illegal) {
    return fmt::format("{}:\n{}", printable(path), indented(describe(program, reference.observation), 2));
  }
  const Verdict verdict = reference.status == Reference::Status::Undefined     ? Verdict::Undefined
                          : reference.status == Reference::Status::Unsupported ? Verdict::Unsupported
                                                                               : Verdict::Error;
  return fmt::format("{}: {}: {}\n", printable(path), to_string(verdict), reference.observation.error);
}

}  // namespace

Exit eval_command(Flags& flags) {
  std::optional<Dialect> dialect;
  bool json = false;
  declare_dialect(flags, dialect,
                  "Which framework's eager semantics to follow: torch or paddle. The default is the case's "
                  "dialect, or else that of the case's target, or else torch.");
  flags.toggle("json", json,
               "Print one line of JSON for each case, with the keys `case` and `reference`. It has a "
               "`verdict` only if that is undefined, unsupported or error.");

  return for_each_case_file(flags.parse_many("PATH"), [&](const std::string& path) {
    try {
      const Case program = read_case(path);
      const Reference reference = evaluate(program, dialect.value_or(dialect_of(program)));
      say(json ? eval_line(path, program, reference) : eval_text(path, program, reference));
      const bool needs_framework =
          reference.status == Reference::Status::Unsupported && has_unmodelled_op_or_dtype(program);
      if (needs_framework)
        warn(path +
             ": the case calls an op that the reference engine doesn't model: use `run` or `explain` with a "
             "--target");
      return reference.status == Reference::Status::TooLarge || needs_framework ? Exit::BadInput
                                                                                : Exit::Clean;
    } catch (const CaseError& error) {
      warn(error.what());
      if (json) say(eval_error_line(path, error.what()));
      return Exit::BadInput;
    }
  });
}

}  // namespace conform
