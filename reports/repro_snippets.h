#pragma once

#include <string>
#include <string_view>

#include "engine/program/program.h"
#include "engine/support/json.h"

// The Python that every repro is made of, whether it comes from a case (repro.cpp) or from a user's script
// (conform_check/repro.py). The placeholders suit both fmt::format and Python's str.format.
namespace conform {

// A repro exits with 1 while the bug is there, 0 once it is fixed, and 125 if it can't tell. Python itself
// exits with 1 on an uncaught exception, which `git bisect run` would take for the bug.
inline constexpr std::string_view kReproHead =
    R"("""Exits 1 while {compiler} {symptom}, 0 once that is fixed, and 125 if it cannot tell."""
{modules}
sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit({status_on_error}))
)";

// The placeholder is for indented assertions.
inline constexpr std::string_view kReproComparison = R"(try:
{0}except AssertionError as difference:
    sys.exit(f"They differ: {{difference}}")
)";

inline constexpr std::string_view kReproForkAndWait =
    R"(if os.fork():  # The rest runs in a child process, so that a crash also gives status 1.
    sys.exit({0: 0, 125: 125}.get(os.waitstatus_to_exitcode(os.wait()[1]), 1))

)";

// How one framework spells things. A member is empty if the framework has no such thing.
struct Snippets {
  std::string_view seed;
  std::string_view floats;        // This and the next two create a random tensor.
  std::string_view large_floats;  // Its elements are positive.
  std::string_view integers;
  std::string_view needing_gradient;
  std::string_view eagerly;  // Lines that run a statement with the compiler off.
  std::string_view copy;
  std::string_view shares;
  std::string_view assert_close;  // It takes the two copies, and the relative and absolute tolerances.
  std::string_view imports;       // What `assert_close` needs beside the framework.
  std::string_view same_random;   // Makes compiled code draw the numbers that eager mode does.
  std::string_view no_caches;
  std::string_view graph_break;
  std::string_view uncompiled;  // A decorator that keeps a function from being compiled.
};

const Snippets& snippets_of(Dialect dialect);

// The framework's snippets and the constants above, as the fields of conform_check/snippets.py.
Json snippets_json(Dialect dialect);

// Returns a module of the worker, such as "draws.py", as text that a repro can contain.
std::string worker_source(std::string_view file, std::string_view indent = "");

}  // namespace conform
