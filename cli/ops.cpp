#include "cli/commands.h"
#include "cli/console.h"
#include "reports/op_list.h"

namespace conform {

Exit ops_command(Flags& flags) {
  flags.parse();
  say(op_list());
  return Exit::Clean;
}

}  // namespace conform
