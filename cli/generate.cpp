#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/generator_flags.h"
#include "cli/op_names.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "engine/support/out_folder.h"
#include "fuzz/generator/constructs.h"
#include "fuzz/generator/selector.h"

namespace conform {

Exit generate_command(Flags& flags) {
  std::string out;
  std::uint64_t count = 0;
  std::uint64_t seed = 0;
  std::optional<Dialect> dialect;
  GeneratorOptions options;
  flags.text("out", "DIR", out,
             "The folder to write to. An existing file is never replaced: one of the same name must have the "
             "same contents.",
             Flags::Count::Required);
  flags.integer("count", count, 1, kAnyCount, "How many programs to write.", Flags::Count::Required);
  flags.integer("seed", seed, 0, kAnySeed, "The random seed. The default is 0.");
  declare_dialect(
      flags, dialect,
      "Which framework's ops and eager semantics the programs use: torch (the default) or paddle.");
  declare_generator(flags, options);
  flags.parse();

  options.dialect = dialect.value_or(Dialect::Torch);
  resolve_op_names(options, {.dialect = options.dialect});
  for (const Construct construct : options.constructs) {
    if (generator_of(construct).needs_framework)
      throw UsageError(
          fmt::format("--with {}: such programs need a framework, so only `fuzz` can generate them",
                      to_string(construct)));
  }
  Selector selector(options, {.observable = false, .novelty = false}, seed);
  for (std::uint64_t index = 0; index < count; ++index) {
    Choices choices(~seed, index);
    const Constructs constructs = draw_constructs(options.constructs, {}, false, 1, choices);
    const auto cannot_take_constructs = [&](Generated& plain) {
      std::optional<Generated> richer =
          constructs.empty() ? plain : add_constructs(plain, constructs, choices);
      if (richer) plain = std::move(*richer);
      return !richer;
    };
    add_file(std::filesystem::path(out) / fmt::format("{}-{:06}.json", seed, index),
             print_case(
                 selector.next(static_cast<std::int64_t>(index), cannot_take_constructs, nullptr, constructs)
                     .program));
  }
  say(fmt::format("wrote {} to {}\n", counted(count, "case"), printable(out)));
  return Exit::Clean;
}

}  // namespace conform
