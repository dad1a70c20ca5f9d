// Runs `check` on a script, by exchanging messages with conform_check/session.py.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/check/check.h"
#include "cli/installation.h"
#include "engine/targets/fork_server.h"
#include "engine/targets/target_file.h"
#include "oracle/verdict/rounding.h"
#include "reports/check_sharing.h"

namespace conform {
namespace {

constexpr Seconds kLongestCompiledRun{3600};
constexpr Seconds kPollInterval{0.2};

Json target_for_scripts(const FrameworkTarget& target) {
  Json json = {{"name", target.name},
               {"framework", to_string(target.dialect)},
               {"stages", Json::array()},
               {"switches", Json::array()}};
  for (const Stage& stage : target.stages) json["stages"].push_back(stage.name);
  if (target.stages.empty()) json["stages"].push_back("");
  for (const PassSwitch& pass : target.switches) {
    Json entry = Json::parse(pass.settings);
    entry.update({{"name", pass.name},
                  {"stage", pass.stage},
                  {"probe", ""},
                  {"needs_gradients", pass.needs_gradients},
                  {"statements", switch_statements(pass)}});
    json["switches"].push_back(entry);
  }
  return json;
}

Json script_settings(const std::string& path, const CheckOptions& options) {
  const bool is_file = options.launcher == Launcher::Script;
  const char* other = options.launcher == Launcher::Module ? "module" : "command";
  Json settings = {{"launcher", is_file ? "script" : other},
                   {"script", is_file ? std::filesystem::absolute(path).lexically_normal().string() : path},
                   {"arguments", options.arguments},
                   {"timeout", options.target.timeout.value_or(kLongestCompiledRun).count()},
                   {"seconds", options.time.count()},
                   {"describe", options.describe}};
  for (const FrameworkTarget& target : framework_targets())
    settings["targets"].push_back(target_for_scripts(target));
  return settings;
}

// Answers each measurement from conform_check/rounding.py with a pair: whether the error is too large to be
// rounding, and the norm of the largest error allowed.
Json judge_rounding(const Json& measurements) {
  const auto magnitude = [](const Json& json) { return Magnitude{json[0], json[1], json[2], json[3]}; };
  Json answers = Json::array();
  for (const Json& measured : measurements) {
    // The engine has no 8-bit floats, so they are treated like bfloat16, its least precise dtype.
    const std::string name = measured["dtype"];
    const DType other = name == "complex128" ? DType::Float64 : DType::BFloat16;
    const RoundingEvidence evidence{parse_dtype(name).value_or(other), magnitude(measured["value"]),
                                    magnitude(measured["error"]), magnitude(measured["noise"])};
    answers.push_back({exceeds_rounding(evidence), allowed_error(evidence).norm});
  }
  return answers;
}

ScriptDifference read_script_difference(const Json& json) {
  ScriptDifference difference{.title = json["title"], .site = json["site"], .traceback = json["traceback"]};
  for (const Json& row : json["rows"])
    difference.rows.push_back({row["label"], row["eager"], row["compiled"], row["differs"]});
  return difference;
}

class ScriptCheck {
 public:
  ScriptCheck(CheckReport& report, const CheckOptions& options) : report_(report), options_(options) {}

  void run() {
    exchange_messages();
    if (!has_verdict_) {
      report_.shortfall = report_.shareable.shortfall = "the check was stopped before the verdict";
      options_.on_verdict();
    }
    if (!case_.is_null() && !*options_.stop) {
      options_.progress("comparing it with the known bugs");
      identify_case(report_, dump(case_), options_);
    }
    report_.finished = report_.finished && !*options_.stop;
  }

 private:
  void exchange_messages() {
    const std::string python = options_.target.python.empty() ? default_python() : options_.target.python;
    ForkServer server(python, "", check_package());
    Channel& channel = server.channel();
    const auto answer = [&](const std::string& line) { channel.send(line, after(kLongestCompiledRun)); };
    answer(dump(script_settings(report_.path, options_)));
    for (bool stopping = false;;) {
      // After "stop", the Python side sends what it has found so far and then exits.
      if (*options_.stop && !std::exchange(stopping, true)) answer("stop");
      const std::optional<std::string> line = channel.receive(after(kPollInterval));
      if (channel.hung_up() && !line)
        throw TargetError(fmt::format("'{}' ended early{}", python, server.output_for_error()));
      if (!line) continue;
      const Json message = Json::parse(*line);
      if (message.contains("done")) return;
      if (message.contains("unusable")) throw TargetError(message["unusable"].get<std::string>());
      if (message.contains("progress")) options_.progress(message["progress"]);
      if (message.contains("rounding")) answer(dump(judge_rounding(message["rounding"])));
      if (message.contains("verdict")) {
        take_verdict(message);
        answer(report_.verdict == Verdict::Diverge && options_.reduce ? "go" : "stop");
      }
      take_diagnosis(message);
    }
  }

  void take_verdict(const Json& message) {
    has_verdict_ = true;
    for (const Verdict verdict : {Verdict::Agree, Verdict::Diverge, Verdict::Undefined}) {
      if (message["verdict"] == to_string(verdict)) report_.verdict = verdict;
    }
    report_.shortfall = message["shortfall"];
    report_.notes = message["notes"];
    report_.target.version = message["version"];
    if (const Json error = message.value("unseen_error", Json()); !error.is_null())
      report_.unseen_error = error.get<double>();
    report_.eager_fallbacks = message.value("eager_fallbacks", 0);
    const FrameworkTarget* target =
        message["target"].is_null() ? nullptr : find_framework_target(message["target"].get<std::string>());
    if (target != nullptr) {
      report_.target.name = target->name;
      report_.target.dialect = target->dialect;
      report_.compiler = target->compiler;
    }
    if (report_.verdict == Verdict::Agree) {
      const std::size_t passes = message["backward_passes"];
      report_.effort =
          counted(message["calls"], "compiled call") +
          (passes == 0 ? "" : fmt::format(" and {} backward pass{}", passes, passes == 1 ? "" : "es"));
    }
    if (const Json& whole = message["whole"]; !whole.is_null()) take_difference(whole, *target);
    options_.on_verdict();
  }

  void take_difference(const Json& whole, const FrameworkTarget& target) {
    report_.whole = read_script_difference(whole);
    report_.side = whole["side"];
    const std::string error = whole["error"];
    const std::string refusal =
        report_.side == to_string(Side::Static) ? target.rules.refusal({error, report_.whole.traceback}) : "";
    if (refusal.empty()) {
      report_.kinds = whole["kinds"];
    } else {
      report_.verdict = Verdict::Refused;
      report_.shortfall = report_.shareable.shortfall = "the compiler refuses the script: " + refusal;
    }
  }

  void take_diagnosis(const Json& message) {
    if (message.contains("environment")) report_.target.environment = message["environment"];
    if (message.contains("note")) report_.notes.push_back(message["note"]);
    if (message.contains("stage")) {
      report_.diagnosed = true;
      report_.blame.stage = message["stage"];
    }
    if (message.contains("lines")) take_reduction(message);
    if (message.contains("shareable")) take_shareable(message["shareable"]);
    if (message.contains("repro"))
      report_.repro = (holds_source(report_) ? fmt::format("# {}\n", kSourceWarning) : "") +
                      message["repro"].get<std::string>();
    if (message.contains("passes")) report_.blame.passes = message["passes"].get<Words>();
    if (message.contains("workaround")) {
      report_.workaround = message["workaround"].is_null() ? "" : message["workaround"];
      report_.finished = true;
    }
  }

  void take_reduction(const Json& message) {
    report_.minimal = message["minimal"];
    report_.reduced = read_script_difference(message["reduced"]);
    case_ = message["case"];
    std::map<std::string, std::vector<int>> by_file;
    for (const Json& line : message["lines"]) {
      report_.lines.push_back({line["file"], line["line"]});
      by_file[line["file"]].push_back(line["line"]);
    }
    for (const auto& [file, lines] : by_file)
      report_.listing += in_context(file, message["sources"][file], lines);
  }

  void take_shareable(const Json& parts) {
    Shareable& shareable = report_.shareable;
    for (const Json& note : parts.value("notes", Json::array())) shareable.notes.push_back(note);
    if (shareable.shortfall.empty()) shareable.shortfall = parts.value("shortfall", "");
    if (parts.contains("whole")) shareable.whole = read_script_difference(parts["whole"]);
    shareable.listing = parts.value("listing", shareable.listing);
    shareable.stage = parts.value("stage", shareable.stage);
    shareable.workaround = parts.value("workaround", shareable.workaround);
    shareable.has_case = parts.value("has_case", shareable.has_case);
  }

  CheckReport& report_;
  const CheckOptions& options_;
  bool has_verdict_ = false;
  Json case_;
};

}  // namespace

void check_script(CheckReport& report, const CheckOptions& options) { ScriptCheck(report, options).run(); }

}  // namespace conform
