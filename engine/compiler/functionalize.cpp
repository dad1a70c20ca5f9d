#include "engine/compiler/functionalize.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "engine/compiler/paddle_faults.h"
#include "engine/ops/effects.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

using Through = Ref::Through;

// Tracks the program's Python objects. Each object is a layout in a root (a block of eager memory), and each
// root has a latest value.
class Functionalizer final : private Operands {
 public:
  Functionalizer(const Case& program, const CallSignature& signature, Dialect dialect, const Faults& faults,
                 const CountProbe& probe)
      : program_(program), signature_(signature), faults_(faults), probe_(probe), later_(program.body) {
    const std::size_t expected = program.args.size() + 2 * program.body.size();
    graph_.dialect = dialect;
    graph_.inputs = static_cast<int>(signature.root_bytes.size());
    graph_.values.reserve(expected);
    graph_.nodes.reserve(expected);
    objects_.reserve(expected);
    latest_.reserve(expected);
    scope_.assign(program.names.size(), -1);
  }

  Graph run() && {
    for (const std::int64_t bytes : signature_.root_bytes) add_root(bytes);
    for (std::size_t i = 0; i < program_.args.size(); ++i) {
      const CallSignature::Argument& argument = signature_.arguments[i];
      add_object(argument.layout, argument.root, Through::Itself);
      scope_[program_.args[i]] = argument.object;
    }
    if (faults_.has(Fault::StaleView)) copy_strided_arguments();
    for (const Statement& statement : program_.body) {
      later_ = later_.subspan(1);
      try {
        lower(statement);
      } catch (const EngineError& error) {
        throw EngineError(fmt::format("compiling {}: {}", callee_name(statement), error.what()));
      }
    }
    write_back();
    collect_outputs();
    return std::move(graph_);
  }

 private:
  struct Object {
    TensorInfo info;  // Its `memory` is a root.
    Through through;
    bool seems_temporary =
        false;  // A planted fault treats it as a temporary, even if it aliases another tensor.
  };

  const TensorInfo& info(NameId name) override {
    TensorInfo& tensor = objects_[scope_[name]].info;
    tensor.memory_bytes = bytes_of(tensor.memory);
    return tensor;
  }
  bool has_data() const override { return false; }
  const Array& read(NameId name) override {
    const Layout& layout = info(name).layout;
    return read_.emplace_back(name, Array{.dtype = layout.dtype, .shape = layout.shape}).second;
  }
  std::optional<std::int64_t> count() override { return count_; }

  std::int64_t bytes_of(int root) const { return graph_.values[latest_[root]].bytes; }

  ValueId add_value(int root, std::int64_t bytes) {
    const auto value = static_cast<ValueId>(graph_.values.size());
    graph_.values.push_back({.bytes = bytes, .root = root, .buffer = value});
    return latest_[root] = value;
  }

  int add_root(std::int64_t bytes) {
    const auto root = static_cast<int>(latest_.size());
    latest_.push_back(kNoValue);
    add_value(root, bytes);
    return root;
  }

  int add_object(const Layout& layout, int root, Through through) {
    const auto object = static_cast<int>(objects_.size());
    objects_.push_back({{.layout = layout, .memory = root, .object = object}, through});
    return object;
  }

  Ref ref_of(int number) const {
    const Object& object = objects_[number];
    return {latest_[object.info.memory], object.info.layout, object.through};
  }

  // Creates a node that reads the current values of the statement's operands. It has no results yet.
  Node start_node(const Statement& statement, bool reads_all) const {
    Node node{.stages = {&statement}};
    node.operands.reserve(2);
    const auto mention = [&](NameId name) {
      Operand& operand = node.operands.emplace_back(Operand{name, ref_of(scope_[name])});
      const auto is_this = [&](const auto& entry) { return entry.first == name; };
      if (!reads_all && std::none_of(read_.begin(), read_.end(), is_this)) operand.ref.value = kNoValue;
      // Only an index or a mask can hold illegal data, and pointwise ops take neither.
      node.checks |=
          operand.reads() && is_integral(operand.ref.layout.dtype) && !statement.op->has(kPointwise);
    };
    for_each_name(statement.args, [&](const Arg& arg) { mention(arg.name()); });
    if (statement.out != kNoName) mention(statement.out);
    return node;
  }

  void check(const Statement& statement) {
    read_.clear();
    count_.reset();
    try {
      apply(statement, graph_.dialect, *this, outcome_);
    } catch (const NeedsCount&) {
      count_ = probe_(graph_, start_node(statement, true));
      apply(statement, graph_.dialect, *this, outcome_);
    }
  }

  // Fills in `outcome_` and returns the statement to compile. That is `statement` itself, unless a planted
  // fault replaces it by its out-of-place form.
  const Statement& infer(const Statement& statement) {
    std::optional<Statement> pure_form;
    try {
      check(statement);
      if (faults_.has(Fault::DropInplace) && is_dropped(statement, graph_.dialect))
        pure_form = out_of_place(statement, graph_.dialect);
    } catch (const Illegal&) {
      if (faults_.has(Fault::AcceptIllegal)) pure_form = out_of_place(statement, graph_.dialect);
      if (!pure_form) throw;
      if (faults_.has(Fault::DropInplace))
        is_dropped(statement, graph_.dialect);  // Called only because it may throw.
    } catch (const Unsupported&) {
      // An earlier write was dropped, so the destination has the wrong shape or dtype. The out-of-place form
      // is not affected by that.
      if (faults_.has(Fault::DropInplace) && is_dropped(statement, graph_.dialect))
        pure_form = out_of_place(statement, graph_.dialect);
      if (!pure_form) throw;
    }
    if (!pure_form) return statement;
    check(*pure_form);
    return *graph_.rewritten.emplace_back(std::make_unique<Statement>(std::move(*pure_form)));
  }

  void lower(const Statement& written) {
    const Statement& statement = infer(written);
    const auto computes = [](const Effect& effect) {
      using enum Effect::Kind;
      return effect.kind == Fresh || effect.kind == Write || effect.kind == Rebind;
    };
    Node node;
    if (std::any_of(outcome_.effects.begin(), outcome_.effects.end(), computes))
      node = start_node(statement, false);

    made_.clear();
    for (const Effect& effect : outcome_.effects) made_.push_back(lower(statement, effect, node));
    if (!node.results.empty()) graph_.nodes.push_back(std::move(node));

    if (outcome_.rebinds != kNoName) scope_[outcome_.rebinds] = made_.at(0);
    for (std::size_t i = 0; i < statement.results.size(); ++i) scope_[statement.results[i]] = made_.at(i);
  }

  // Returns the object that the effect creates or changes.
  int lower(const Statement& statement, const Effect& effect, Node& node) {
    const int target = effect.tensor == kNoName ? -1 : scope_[effect.tensor];
    switch (effect.kind) {
      case Effect::Kind::Fresh: {
        if (const int victim = dead_temporary(statement, effect.layout); victim >= 0) {
          write(objects_[victim], objects_[victim].info.layout, node);
          return victim;
        }
        const Layout layout = result_layout(effect.layout, node);
        return add_object(layout, define(layout, node), Through::Itself);
      }
      case Effect::Kind::View:
      case Effect::Kind::Same:
        if (faults_.has(Fault::StaleView)) return stale_view(statement, target, effect);
        return effect.kind == Effect::Kind::Same ? same(target) : view(target, effect.layout);
      case Effect::Kind::Write:
        write(objects_[target], effect.layout, node);
        if (faults_.has(Fault::DropInplace) && graph_.dialect == Dialect::Paddle) {
          // The write happens, but Paddle treats its result as a new value. Only setitem rebinds the name to
          // it.
          if (statement.spelling == Spelling::Subscript) return treat_as_temporary(target);
          if (statement.form == Form::InPlace)
            return treat_as_temporary(view(target, Layout(objects_[target].info.layout)));
        }
        break;
      case Effect::Kind::Relayout:
        relayout(objects_[target].info, effect.layout, info(effect.source).memory);
        break;
      case Effect::Kind::Rebind:
        objects_[target] = {{effect.layout, define(effect.layout, node), 0, target}, Through::Itself};
        break;
    }
    return target;
  }

  Layout result_layout(Layout layout, const Node& node) const {
    if (faults_.has(Fault::ExpandedResult) && !node.operands.empty() &&
        !node.stages[0]->op->has(kPointwise)) {
      const Layout& like = node.operands[0].ref.layout;
      for (int dim = 0; like.shape == layout.shape && dim < like.rank(); ++dim) {
        if (like.strides[dim] == 0) layout.strides[dim] = 0;
      }
    }
    return layout;
  }

  // Creates a root and adds it to the node's results.
  int define(const Layout& layout, Node& node) {
    const int root = add_root(layout.numel() * byte_size(layout.dtype));
    node.results.push_back({{latest_[root], layout}});
    return root;
  }

  int copy(int of, const Layout& layout) {
    Node node{.kind = Node::Kind::Copy, .operands = {{.ref = {latest_[objects_[of].info.memory], layout}}}};
    const Layout dense = contiguous_layout(layout.dtype, layout.shape);
    const int object = add_object(dense, define(dense, node), Through::Itself);
    graph_.nodes.push_back(std::move(node));
    return object;
  }

  int same(int object) {
    return faults_.has(Fault::SplitIdentity) ? view(object, Layout(objects_[object].info.layout)) : object;
  }

  int stale_view(const Statement& statement, int of, const Effect& effect) {
    const ViewLowering lowering =
        lowering_of_view(statement, objects_[of].info.layout, effect, graph_.dialect, program_.dynamic);
    if (lowering == ViewLowering::Operand) return same(of);
    if (lowering == ViewLowering::Copied && dead_temporary(statement, effect.layout) < 0)
      return copy(of, effect.layout);
    return treat_as_temporary(view(of, effect.layout));
  }

  int treat_as_temporary(int object) {
    // Paddle reuses a buffer only if it knows the size.
    objects_[object].seems_temporary = faults_.reuses_temporaries && !program_.dynamic;
    return object;
  }

  // The object whose buffer the result overwrites because a fault mistakes it for a dead temporary, or -1.
  int dead_temporary(const Statement& statement, const Layout& result) const {
    const auto first = std::ranges::find(statement.args, Arg::Kind::Name, &Arg::kind);
    if (first == statement.args.end()) return -1;
    const int object = scope_[first->name()];
    if (!objects_[object].seems_temporary ||
        !reuses_temporary(statement, objects_[object].info.layout, result))
      return -1;
    bool used = std::ranges::any_of(program_.returns, [&](NameId name) {
      return scope_[name] == object || (scope_[name] >= 0 && scope_[name] < std::ssize(program_.args) &&
                                        objects_[scope_[name]].info.memory == objects_[object].info.memory);
    });
    for (const Statement& later : later_) {
      for_each_name(later.args, [&](const Arg& arg) { used |= scope_[arg.name()] == object; });
    }
    return used ? -1 : object;
  }

  // The stale-view fault also copies each argument whose strides are not contiguous.
  void copy_strided_arguments() {
    for (const NameId name : program_.args) {
      const Layout layout = info(name).layout;
      if (layout.strides != contiguous_strides(layout.shape)) scope_[name] = copy(scope_[name], layout);
    }
  }

  int view(int of, const Layout& layout) {
    const Object& base = objects_[of];
    const int root = base.info.memory;
    const bool retyped = base.through == Through::DTypeView || base.info.layout.dtype != layout.dtype;
    return add_object(layout, root, retyped ? Through::DTypeView : Through::View);
  }

  void write(const Object& destination, Layout region, Node& node) {
    const int root = destination.info.memory;
    const std::int64_t bytes = bytes_of(root);
    if (faults_.has(Fault::StridedWrite) && !is_contiguous(destination.info.layout)) {
      const Layout packed{region.dtype, region.shape, contiguous_strides(region.shape), region.offset};
      if (fits(packed, bytes)) region = packed;
    }
    if (faults_.has(Fault::GappedWrite) && destination.through != Through::Itself && !is_dense(region)) {
      grow(root, kNoValue, bytes);
    }
    const ValueId base = fills(region, bytes) ? kNoValue : latest_[root];
    node.results.push_back({{add_value(root, bytes), region, destination.through}, base});
  }

  void relayout(TensorInfo& tensor, const Layout& layout, int root) {
    if (!fits(layout, bytes_of(root))) grow(root, latest_[root], byte_span(layout).second);
    tensor.layout = layout;
    tensor.memory = root;
  }

  void grow(int root, ValueId base, std::int64_t bytes) {
    const Ref grown{add_value(root, bytes), contiguous_layout(DType::UInt8, {0})};
    graph_.nodes.push_back({.kind = Node::Kind::Grow, .results = {{grown, base}}});
  }

  void write_back() {
    for (int root = graph_.inputs - 1; root >= 0; --root) {
      if (graph_.is_input(latest_[root])) continue;
      const Ref source{latest_[root], contiguous_layout(DType::UInt8, {bytes_of(root)})};
      const Ref stored{add_value(root, bytes_of(root)), source.layout};
      graph_.values.back().buffer = root;
      graph_.nodes.push_back(
          {.kind = Node::Kind::WriteBack, .operands = {{.ref = source}}, .results = {{stored}}});
    }
  }

  void collect_outputs() {
    const auto& arguments = signature_.arguments;
    graph_.outputs.reserve(arguments.size() + program_.returns.size());
    for (const CallSignature::Argument& argument : arguments)
      graph_.outputs.push_back(ref_of(argument.object));
    for (const NameId name : program_.returns) {
      Ref& output = graph_.outputs.emplace_back(ref_of(scope_[name]));
      if (faults_.has(Fault::LostOffset) && !graph_.is_input(output.value)) {
        const int root = graph_.values[output.value].root;
        if (std::ranges::count(arguments, root, &CallSignature::Argument::root) > 1) output.layout.offset = 0;
      }
    }
  }

  const Case& program_;
  const CallSignature& signature_;
  const Faults& faults_;
  const CountProbe& probe_;
  Graph graph_;
  std::vector<Object> objects_;  // The arguments come first.
  std::vector<int> scope_;       // The object of each name.
  std::vector<ValueId> latest_;  // The latest value of each root.

  // State for the statement that is being lowered.
  std::span<const Statement> later_;
  std::deque<std::pair<NameId, Array>> read_;
  std::optional<std::int64_t> count_;
  Outcome outcome_;
  std::vector<int> made_;
};

}  // namespace

Graph functionalize(const Case& program, const CallSignature& signature, Dialect dialect,
                    const Faults& faults, const CountProbe& probe) {
  return Functionalizer(program, signature, dialect, faults, probe).run();
}

}  // namespace conform
