// Runs `check` on a script, by exchanging messages with conform_check/session.py.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/check/check.h"
#include "cli/check/known_bugs.h"
#include "cli/check/script_diagnosis.h"
#include "cli/installation.h"
#include "engine/support/json_members.h"
#include "engine/targets/fork_server.h"
#include "engine/targets/target_file.h"
#include "oracle/verdict/rounding.h"
#include "reports/check_sharing.h"
#include "reports/repro_snippets.h"

namespace conform {
namespace {

constexpr Seconds kLongestCompiledRun{3600};
constexpr Seconds kPollInterval{0.2};

Json script_settings(const std::string& path, const CheckOptions& options) {
  const bool is_file = options.launcher == Launcher::Script;
  const char* other = options.launcher == Launcher::Module ? "module" : "command";
  Json settings = {{"launcher", is_file ? "script" : other},
                   {"script", is_file ? std::filesystem::absolute(path).lexically_normal().string() : path},
                   {"arguments", options.arguments},
                   {"timeout", options.target.timeout.value_or(kLongestCompiledRun).count()},
                   {"seconds", options.time.count()},
                   {"describe", options.describe}};
  for (int rank = 0; rank <= static_cast<int>(Kind::Stride); ++rank)  // The most severe comes first.
    settings["kinds"].push_back(to_string(static_cast<Kind>(rank)));
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle})
    settings["snippets"][std::string(to_string(dialect))] = snippets_json(dialect);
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

SourceOp read_source_op(const Json& json) {
  const auto text = [&](const char* key) { return read_optional(json, key, read_string); };
  return {.module = text("module"),
          .function = text("function"),
          .op = text("op"),
          .file = text("file"),
          .line = has_member(json, "line") ? json["line"].get<int>() : 0,
          .cell = json.value("cell", 0),
          .text = text("text")};
}

Origin read_origin(const Json& json) {
  Origin origin{read_source_op(json), json["stage"], json["pass"], json["is_gradient"]};
  if (has_member(json, "write")) origin.write = read_source_op(json["write"]);
  return origin;
}

class ScriptCheck {
 public:
  ScriptCheck(CheckReport& report, const CheckOptions& options)
      : report_(report),
        options_(options),
        python_(options.target.python.empty() ? default_python() : options.target.python) {}

  void run() {
    server_ = std::make_unique<ForkServer>(python_, "", check_package());
    send(dump(script_settings(report_.path, options_)));
    while (const std::optional<Json> message = receive()) {
      if (message->contains("decide"))
        send_unless_stopping({{"decided", diagnosis_->decide(message->at("decide"))}});
    }
    server_.reset();
    if (!has_verdict_) {
      report_.shortfall = report_.shareable.shortfall = "the check was stopped before the verdict";
      options_.on_verdict();
    }
    const FrameworkTarget* target = case_.is_null() ? nullptr : diagnosis_->target_for_blamed_stage();
    if (target != nullptr && !*options_.stop) {
      options_.progress("comparing it with the known bugs");
      match_case(report_, dump(case_), *target, options_);
    }
    report_.finished = report_.finished && !*options_.stop;
  }

 private:
  void send(const std::string& line) { server_->channel().send(line, after(kLongestCompiledRun)); }

  void send_unless_stopping(const Json& message) {
    if (!*options_.stop && !done_) send(dump(message));
  }

  Json ask(const Json& request) {
    send_unless_stopping(request);
    while (const std::optional<Json> message = receive()) {
      if (message->contains("answer")) return message->at("answer");
    }
    return {};
  }

  // Waits for the next message, and takes what it reports. Returns nothing once the Python side is done.
  std::optional<Json> receive() {
    Channel& channel = server_->channel();
    while (!done_) {
      // After "stop", the Python side sends what it has found so far and then exits.
      if (*options_.stop && !std::exchange(stopping_, true)) send("stop");
      const std::optional<std::string> line = channel.receive(after(kPollInterval));
      if (channel.hung_up() && !line)
        throw TargetError(fmt::format("'{}' ended early{}", python_, server_->output_for_error()));
      if (!line) continue;
      Json message = Json::parse(*line);
      take(message);
      return message;
    }
    return std::nullopt;
  }

  void take(const Json& message) {
    done_ = message.contains("done");
    if (message.contains("unusable")) throw TargetError(message["unusable"].get<std::string>());
    if (message.contains("progress")) options_.progress(message["progress"]);
    if (message.contains("rounding")) send(dump(judge_rounding(message["rounding"])));
    if (message.contains("verdict")) {
      take_verdict(message);
      send(report_.verdict == Verdict::Diverge && options_.reduce ? "go" : "stop");
    }
    take_diagnosis(message);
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
    if (report_.verdict == Verdict::Agree) {
      const std::size_t passes = message["backward_passes"];
      report_.effort =
          counted(message["calls"], "compiled call") +
          (passes == 0 ? "" : fmt::format(" and {} backward pass{}", passes, passes == 1 ? "" : "es"));
    }
    if (!message["options"].empty() || !message["whole"].is_null()) take_target(message);
    options_.on_verdict();
  }

  void take_target(const Json& message) {
    Options arguments;
    for (const auto& item : message["options"].items()) arguments[item.key()] = dump(item.value());
    const Dialect dialect = parse_dialect(message["framework"].get<std::string>()).value_or(Dialect::Torch);
    const FrameworkTarget& target = target_for_script(dialect, arguments);
    report_.is_export = arguments.contains("exporter");
    report_.target.name = message["options"].value("target", target.name);
    report_.target.dialect = dialect;
    report_.compiler = message["options"].value("exporter", target.compiler);
    if (!message["whole"].is_null()) take_difference(message["whole"], target);
    diagnosis_ = std::make_unique<ScriptDiagnosis>(report_, options_, arguments,
                                                   [this](const Json& request) { return ask(request); });
  }

  void take_difference(const Json& whole, const FrameworkTarget& target) {
    report_.whole = read_script_difference(whole);
    report_.side = whole["side"];
    if (has_member(whole, "rank")) report_.rank = whole["rank"].get<int>();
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
    if (message.contains("origin")) take_origin(message);
    if (message.contains("lines")) take_reduction(message);
    if (message.contains("shareable")) take_shareable(message["shareable"]);
    if (message.contains("repro"))
      report_.repro = (holds_source(report_) ? fmt::format("# {}\n", kSourceWarning) : "") +
                      message["repro"].get<std::string>();
  }

  void take_origin(const Json& message) {
    report_.diagnosed = true;
    report_.origin = read_origin(message["origin"]);
    const Json& signature = message["signature"];
    report_.blame.signatures = {
        {signature["stage"], signature["pass"], read_optional(signature, "op", read_string)}};
    options_.on_origin();
  }

  void take_reduction(const Json& message) {
    report_.minimal = message["minimal"];
    report_.reduced = read_script_difference(message["reduced"]);
    case_ = message["case"];
    std::map<std::string, std::vector<int>> by_file;
    for (const Json& line : message["lines"]) {
      report_.lines.push_back({line["file"], line["line"], line.value("cell", 0)});
      by_file[file_or_cell(report_.lines.back())].push_back(line["line"]);
    }
    for (const auto& [file, lines] : by_file)
      report_.listing += in_context(file, message["sources"][file], lines);
  }

  void take_shareable(const Json& parts) {
    Shareable& shareable = report_.shareable;
    for (const Json& note : parts.value("notes", Json::array())) shareable.notes.push_back(note);
    if (shareable.shortfall.empty()) shareable.shortfall = parts.value("shortfall", "");
    if (parts.contains("whole")) shareable.whole = read_script_difference(parts["whole"]);
    if (parts.contains("origin")) shareable.origin = read_origin(parts["origin"]);
    shareable.listing = parts.value("listing", shareable.listing);
    shareable.stage = parts.value("stage", shareable.stage);
    shareable.has_case = parts.value("has_case", shareable.has_case);
  }

  CheckReport& report_;
  const CheckOptions& options_;
  std::string python_;
  std::unique_ptr<ForkServer> server_;
  std::unique_ptr<ScriptDiagnosis> diagnosis_;  // Set with the verdict, unless the script compiles nothing.
  bool has_verdict_ = false;
  bool stopping_ = false;
  bool done_ = false;
  Json case_;
};

}  // namespace

void check_script(CheckReport& report, const CheckOptions& options) { ScriptCheck(report, options).run(); }

}  // namespace conform
