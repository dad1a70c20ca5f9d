#include "reports/check_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/targets/target_file.h"
#include "reports/cause_report.h"
#include "reports/check_sharing.h"
#include "reports/issue_form.h"
#include "reports/markdown.h"

namespace conform {
namespace {

constexpr int kContextLines = 2;

std::string difference_table(const ScriptDifference& difference, const TerminalStyle& style) {
  std::vector<Row> rows = {{"", "eager", "compiled"}};
  for (const Row& row : difference.rows)
    rows.push_back({printable(row.label), printable(row.left), printable(row.right), row.marked});
  return side_by_side(rows, style.width, style.colour);
}

std::string known_text(const CheckReport& report) {
  if (!report.known) {
    if (!report.case_text.empty()) return "This is not one of the known bugs.";
    return std::ranges::any_of(report.blame.signatures, &BugSignature::identifies_a_bug)
               ? "No known bug is recorded at this place in the compiler."
               : "The script could not be turned into a case, so it was not compared with the known bugs.";
  }
  const KnownBug& bug = *report.known;
  return fmt::format(
      "This is the known bug {}{}. {}.", bug.id,
      bug.issue.empty() ? ", for which no upstream report is recorded" : ", " + bug.issue,
      bug.fixed_in.empty() ? "No release is known to fix it" : "Release " + bug.fixed_in + " fixes it");
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// "in the module blocks.1.mlp, in aten.mul at mlp.py:26 (forward)"
std::string place_text(const SourceOp& place, bool is_script) {
  std::vector parts = {place.module.empty() ? "" : "the module " + place.module, place.op};
  std::erase(parts, "");
  std::string text = parts.empty() ? "" : "in " + join(parts, ", in ");
  if (place.line > 0) {
    const std::string file =
        file_or_cell({place.file, place.line, place.cell}) + (place.cell > 0 ? ", line " : ":");
    text += fmt::format("{}at {}{}", text.empty() ? "" : " ", is_script ? file : "program line ", place.line);
  }
  if (!place.function.empty()) text += fmt::format("{}({})", text.empty() ? "" : " ", place.function);
  return text;
}

std::string component_text(const std::string& stage) {
  if (stage == "aot-autograd") return "AOTAutograd";
  if (stage == "conversion" || stage == "optimizer" || stage == "runtime") return "the " + stage;
  return stage == "backend" ? "its backend" : stage;
}

// What is to blame, with each stage of an export named by the project that owns it.
std::string culprit_text(const CheckReport& report) {
  const std::map<std::string, std::string> export_stages = {
      {"export", "torch.export"},
      {"decompositions", "torch.export's decompositions"},
      {"serialization", "the saving or loading of the model"},
      {"aotinductor", "AOTInductor"},
      {"conversion", "PyTorch's conversion to ONNX"},
      {"optimizer", "ONNX Script's optimizer"},
      {"runtime", report.target.dialect == Dialect::Torch ? "ONNX Runtime" : "Paddle Inference"}};
  Cause blame = report.blame;
  if (report.is_export && export_stages.contains(blame.stage)) blame.stage = export_stages.at(blame.stage);
  return blame_text(blame);
}

// The sentence, followed by the place's source line if that is known.
std::string with_source_line(const std::string& sentence, const SourceOp& place) {
  return place.text.empty() ? sentence + ".\n"
                            : fmt::format("{}:\n    {}\n", sentence, boost::trim_copy(place.text));
}

Json place_json(const SourceOp& place) {
  Json json = {{"module", text_or_null(place.module)},
               {"op", text_or_null(place.op)},
               {"file", text_or_null(place.file)},
               {"line", place.line > 0 ? Json(place.line) : Json()},
               {"function", text_or_null(place.function)}};
  if (place.cell > 0) json["cell"] = place.cell;
  return json;
}

// The origin's place. If that has no line, it gets the first line that the bug needs.
SourceOp place_of_bug(const CheckReport& report) {
  SourceOp place = report.origin.value_or(Origin()).place;
  if (place.line == 0 && !report.lines.empty()) {
    place.file = report.lines[0].file;
    place.line = report.lines[0].line;
    place.cell = report.lines[0].cell;
  }
  return place;
}

Json origin_json(const CheckReport& report) {
  const Origin origin = report.origin.value_or(Origin());
  Json json = place_json(place_of_bug(report));
  json["pass"] = text_or_null(origin.pass);
  json["write"] = origin.write ? place_json(*origin.write) : Json();
  return json;
}

}  // namespace

std::string file_or_cell(const SourceLine& line) {
  return line.cell > 0 ? fmt::format("{}, cell {}", line.file, line.cell) : line.file;
}

std::string in_context(const std::string& name, const std::vector<std::string>& text,
                       const std::vector<int>& marked) {
  std::string listing = name + "\n";
  int last = 0;
  for (int line = 1; line <= std::ssize(text); ++line) {
    if (std::ranges::none_of(marked, [&](int other) { return std::abs(other - line) <= kContextLines; }))
      continue;
    if (last != 0 && last + 1 < line) listing += "     ...\n";
    listing +=
        fmt::format("{} {:>4}  {}\n", std::ranges::count(marked, line) > 0 ? '>' : ' ', line, text[line - 1]);
    last = line;
  }
  return listing;
}

std::string verdict_text(const CheckReport& report, const TerminalStyle& style) {
  std::string text = printable(fmt::format("{}: {}{}{}{}\n", report.path, to_string(report.verdict),
                                           report.kinds.empty() ? "" : ": ", join(report.kinds),
                                           report.effort.empty() ? "" : " (" + report.effort + ")"));
  const ScriptDifference& whole = report.whole;
  if (!whole.title.empty()) {
    text += printable(fmt::format("  {}{}{}\n\n", whole.site, whole.site.empty() ? "" : ": ", whole.title));
    text += indented(difference_table(whole, {style.colour, style.width - 2}), 2);
  }
  text += indented(report.comparison, 2);
  for (const std::string& note : report.notes) text += printable("  note: " + note + "\n");
  return text;
}

std::string origin_text(const CheckReport& report) {
  if (!report.origin) return {};
  const Origin& origin = *report.origin;
  const std::string place = place_text(origin.place, report.is_script);
  if (origin.stage == kErrorStage) {
    return printable(with_source_line(
        fmt::format("The compiler raises the error in {}{}", origin.pass, place.empty() ? "" : ", " + place),
        origin.place));
  }
  std::string text;
  if (!place.empty()) {
    const char* subject = origin.is_gradient
                              ? "The first wrong value is in the backward pass. Its forward code is "
                              : "The first wrong value is ";
    text = with_source_line(subject + place, origin.place);
  }
  if (origin.write) {
    text += with_source_line(
        "A value that it reads has been overwritten " + place_text(*origin.write, report.is_script),
        *origin.write);
  }
  text += fmt::format("The compiler goes wrong in this step of {}: {}.\n", component_text(origin.stage),
                      origin.pass);
  return printable(text);
}

std::vector<std::string> conclusions_of(const CheckReport& report) {
  if (!report.diagnosed) return {};
  const std::string blame = culprit_text(report);
  std::vector<std::string> sentences = {
      fmt::format("The bug is in {}.", blame.empty() ? report.compiler : blame)};
  if (report.finished || report.known) sentences.push_back(known_text(report));
  if (report.known && !report.known->description.empty()) sentences.push_back(report.known->description);
  if (!report.workaround.empty()) {
    sentences.push_back("Workaround (tested): " + report.workaround);
  } else if (report.finished) {
    sentences.emplace_back("None of the workarounds that were tried made the results agree.");
  }
  if (!report.finished) sentences.emplace_back("The diagnosis was stopped early, so it may be incomplete.");
  return sentences;
}

std::string diagnosis_text(const CheckReport& report) {
  std::string text;
  if (!report.lines.empty()) {
    text += fmt::format("\nThe bug needs {}{} of {}", report.minimal ? "" : "at most ",
                        counted(report.lines.size(), "line"), report.listing);
  }
  if (report.diagnosed) text += "\n" + join(conclusions_of(report), "\n") + "\n";
  return printable(text);
}

std::string check_line(const CheckReport& report) {
  Json line = {{"case", report.path}, {"verdict", to_string(report.verdict)}, {"kinds", report.kinds}};
  for (const auto& [key, text] : {std::pair{"target", &report.target.name},
                                  {"version", &report.target.version},
                                  {"side", &report.side},
                                  {"title", &report.whole.title},
                                  {"rule", &report.shortfall}}) {
    if (!text->empty()) line[key] = *text;
  }
  if (report.rank) line["rank"] = *report.rank;
  if (!report.notes.empty()) line["notes"] = report.notes;
  if (report.unseen_error) line["unseen_error"] = *report.unseen_error;
  if (report.is_script) line["eager_fallbacks"] = report.eager_fallbacks;
  if (!report.diagnosed) return dump(line) + "\n";
  line["origin"] = origin_json(report);
  line["lines"] = Json::array();
  for (const SourceLine& needed : report.lines) {
    line["lines"].push_back({{"file", needed.file}, {"line", needed.line}});
    if (needed.cell > 0) line["lines"].back()["cell"] = needed.cell;
  }
  line["stage"] = report.blame.stage;
  line["passes"] = report.blame.passes;
  line["workaround"] = text_or_null(report.workaround);
  line["known"] = Json();
  if (const std::optional<KnownBug>& bug = report.known)
    line["known"] = {
        {"id", bug->id}, {"issue", text_or_null(bug->issue)}, {"fixed_in", text_or_null(bug->fixed_in)}};
  line["finished"] = report.finished;
  return dump(line) + "\n";
}

std::string script_bug_report(const CheckReport& report) {
  const ScriptDifference& difference = report.reduced;
  std::string description;
  if (report.origin) description += "In the original script:\n\n" + fenced("text", origin_text(report));
  if (const std::string blame = culprit_text(report); !blame.empty())
    description +=
        fmt::format("Switching stages and passes off places the bug in {}.\n\n", markdown_text(blame));
  if (report.known) description += markdown_text(known_text(report)) + "\n\n";
  if (report.known && !report.known->description.empty())
    description += markdown_text(boost::replace_all_copy(report.known->description, "\n", " ")) + "\n\n";
  if (report.minimal) description += "conform-diff reduced this from a longer script.\n\n";
  const IssueParts parts{
      .compiler = report.compiler,
      .title = difference.title,
      .script = fenced("python", report.repro),
      .results = "What differs:\n\n" + fenced("text", difference_table(difference, {})),
      .error = difference.traceback.empty() ? "" : fenced("text", printable(difference.traceback)),
      .analysis = description};
  const FrameworkTarget* framework = framework_of(report.target);
  std::string stage = report.blame.stage;
  // A stage of an export that the target doesn't have is part of the framework itself.
  if (report.is_export && framework != nullptr && framework->stage(stage).name != stage) {
    framework = nullptr;
    stage.clear();
  }
  std::string text = fill_issue_form(
      parts, report.target, framework != nullptr ? *framework : target_for_script(report.target.dialect, {}),
      stage);
  text.pop_back();  // The blank line after the last block.
  return holds_source(report) ? fmt::format("> **{}**\n\n{}", kSourceWarning, text) : text;
}

}  // namespace conform
