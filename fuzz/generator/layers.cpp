#include "fuzz/generator/layers.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/program/parser.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

// Each layer reads `x` and assigns it in its last line. The shape is always [batch, length, width], so any
// two layers can be chained.
//
// No expression makes two random choices, because the order in which C++ evaluates operands is unspecified.
class LayerWriter {
 public:
  LayerWriter(Dialect dialect, DType dtype, Choices& choices)
      : is_torch_(dialect == Dialect::Torch), dtype_(dtype), choices_(choices) {}

  Case write() {
    constexpr std::array kLayers = {
        &LayerWriter::attention, &LayerWriter::attention, &LayerWriter::attention, &LayerWriter::norm,
        &LayerWriter::norm,      &LayerWriter::mlp,       &LayerWriter::mlp,       &LayerWriter::convolution};
    if (choices_.percent(odds::model_blocks::kOptimizer)) {
      optimizer_step();
    } else {
      floats("x", {batch_, length_, width_});
      for (int count = choices_.percent(odds::model_blocks::kSecondLayer) ? 2 : 1; count > 0; --count)
        with_residual(choices_.pick(kLayers));
      line("return x");
    }
    Case program = make_case(declarations_, lines_, {.format = 2});
    for (Input& input : program.inputs) input.value = values_.at(program.names[input.name]);
    return program;
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    lines_.push_back(fmt::format(text, std::forward<Args>(args)...));
  }

  bool variant() { return choices_.percent(odds::model_blocks::kVariant); }

  std::string input(std::string_view role, Array value) {
    std::string name = role == "x" ? "x" : fmt::format("{}{}", role, values_.size());
    declarations_.push_back(name + ": float32[]");
    values_[name] = std::move(value);
    return name;
  }

  // The elements are multiples of 1/8 up to 1, so that activations stay moderate.
  std::string floats(std::string_view role, const Dims& shape, bool is_positive = false) {
    Array value{dtype_, shape, std::vector<Number>(numel(shape))};
    for (Number& number : value.data)
      number = Number::of_real(choices_.between(is_positive ? 1 : -8, 8) / 8.0);
    return input(role, std::move(value));
  }

  std::string linear(std::string_view operand, std::int64_t from, std::int64_t to) {
    const std::string weight = floats("weight", is_torch_ ? Dims{to, from} : Dims{from, to});
    const std::string bias = choices_.percent(odds::model_blocks::kBias) ? ", " + floats("bias", {to}) : "";
    return fmt::format("F.linear({}, {}{})", operand, weight, bias);
  }

  std::string scale_and_shift() {
    const std::string weight = floats("weight", {width_});
    return fmt::format("weight={}, bias={}", weight, floats("bias", {width_}));
  }

  const char* activation() {
    return choices_.pick(std::array{"F.silu", "F.gelu", "F.relu", "sigmoid", "tanh"});
  }

  void with_residual(void (LayerWriter::*layer)()) {
    (this->*layer)();
    if (choices_.percent(odds::model_blocks::kResidual)) lines_.back() += " + x";
  }

  void norm() {
    switch (choices_.below(is_torch_ ? 5 : 4)) {
      case 0:
        return line("x = F.layer_norm(x, [{}], {})", width_, scale_and_shift());
      case 1:
        line("centered = x - x.mean(-1, keepdim=True)");
        line("h = centered / sqrt(centered.pow(2).mean(-1, keepdim=True) + 1e-05)");
        line("h = h * {}", floats("weight", {width_}));
        return line("x = h + {}", floats("bias", {width_}));
      case 2:
        line("h = x.to({})", dtype_ == DType::Float64 ? "float64" : "float32");
        line("h = h * rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-06)");
        return line("x = {} * h.to({})", floats("weight", {width_}), to_string(dtype_));
      case 3:
        return line("x = F.group_norm(x.transpose(1, 2), {}, {}).transpose(1, 2)", heads_, scale_and_shift());
      default:
        return line("x = F.rms_norm(x, [{}], {}, 1e-06)", width_, floats("weight", {width_}));
    }
  }

  void mlp() {
    const std::int64_t hidden = choices_.between(2, 12);
    const int form = choices_.below(3);
    if (form == 0)
      line("gate, up = {}.chunk(2, -1)", linear("x", width_, 2 * hidden));
    else
      line("gate = {}", linear("x", width_, hidden));
    if (form == 1) line("up = {}", linear("x", width_, hidden));
    line("h = {}(gate){}", activation(), form == 2 ? "" : " * up");
    line("x = {}", linear("h", hidden, width_));
  }

  void convolution() {
    const int kernel = variant() ? 3 : 1;
    const std::int64_t groups = choices_.pick(std::array<std::int64_t, 4>{1, 1, heads_, width_});
    const std::int64_t rows = length_ % 2 == 0 ? 2 : 1;
    line("h = x.transpose(1, 2).reshape({}, {}, {}, -1){}", batch_, width_, rows,
         variant() ? ".contiguous()" : "");
    const std::string weight = floats("weight", {width_, width_ / groups, kernel, kernel});
    line("h = F.conv2d(h, {}, {}padding={}, groups={})", weight,
         variant() ? floats("bias", {width_}) + ", " : "", kernel / 2, groups);
    const std::string mean = floats("running_mean", {width_});
    const std::string variance = floats("running_var", {width_}, true);
    const char* training = variant() ? "True" : "False";
    line("h = F.batch_norm(h, {}, {}, {}, training={})", mean, variance, scale_and_shift(), training);
    line("x = {}(h).flatten(2).transpose(1, 2)", activation());
  }

  void rotate_queries_and_keys() {
    const std::int64_t half = head_size_ / 2;
    const bool is_interleaved = variant();
    const Dims shape = {length_, is_interleaved ? half : head_size_};
    const std::string cos = floats("cos", shape);
    const std::string sin = floats("sin", shape);
    for (const char* name : {"q", "k"}) {
      if (is_interleaved) {
        line("even = {}[..., ::2]", name);
        line("odd = {}[..., 1::2]", name);
        line("{0} = stack([even * {1} - odd * {2}, even * {2} + odd * {1}], -1).flatten(3)", name, cos, sin);
      } else {
        line("{0} = {0} * {1} + cat([-{0}[..., {3}:], {0}[..., :{3}]], -1) * {2}", name, cos, sin, half);
      }
    }
  }

  // Returns the number of keys, which now include the cached ones.
  std::int64_t update_cache() {
    const std::int64_t past = choices_.between(1, 4);
    const std::int64_t keys = past + length_;
    const int form = choices_.below(is_torch_ ? 4 : 2);
    const std::string positions =
        form < 2 ? ""
                 : input("positions", draw_whole_numbers(choices_, DType::Int64, {length_}, 0, keys, true));
    for (const char* name : {"k", "v"}) {
      const std::string cache = floats("cache", {batch_, heads_, form == 0 ? past : keys + 1, head_size_});
      if (form == 0) line("{0} = cat([{1}, {0}], 2)", name, cache);
      if (form == 1) line("{}[:, :, {}:{}] = {}", cache, past, keys, name);
      if (form == 2) line("{}[:, :, {}] = {}", cache, positions, name);
      if (form == 3) line("{}.index_copy_(2, {}, {})", cache, positions, name);
      if (form != 0) line("{} = {}[:, :, :{}]", name, cache, keys);
    }
    return keys;
  }

  // Every query may attend to the first key, so that no row is fully masked.
  std::string padding_mask(std::int64_t keys) {
    Array mask{DType::Bool, {batch_, 1, 1, keys}};
    for (std::int64_t row = 0; row < batch_; ++row) {
      const int kept = choices_.between(1, static_cast<int>(keys));
      for (int key = 0; key < keys; ++key) mask.data.push_back(Number::of_integer(key < kept ? 1 : 0));
    }
    return input("mask", std::move(mask));
  }

  // A mask is not -inf, because the engine takes the softmax of an infinity for unreliable.
  void attend(std::int64_t keys) {
    enum Mask : std::uint8_t { None, Causal, Padding, Additive };
    const Mask kind = choices_.pick(std::array{None, Causal, Padding, Additive});
    const std::string mask = kind == Padding    ? padding_mask(keys)
                             : kind == Additive ? floats("mask", {1, heads_, length_, keys})
                                                : "";
    if (variant()) {
      const std::string option = kind == None     ? ""
                                 : kind == Causal ? ", is_causal=True"
                                                  : ", attn_mask=" + mask;
      // Paddle's function has the heads after the positions.
      return line("h = F.scaled_dot_product_attention(q{0}, k{0}, v{0}{1}){0}",
                  is_torch_ ? "" : ".transpose(1, 2)", option);
    }
    const double root = std::sqrt(static_cast<double>(head_size_));
    const bool divides = variant();
    line("scores = q @ k.transpose(-2, -1) {} {:#}", divides ? '/' : '*', divides ? root : 1 / root);
    if (kind == Additive) line("scores = scores + {}", mask);
    if (kind == Padding) line("scores = scores.masked_fill(~{}, -10000.0)", mask);
    if (kind == Causal)
      line("scores = scores.masked_fill(ones([{}, {}], dtype=bool).triu({}), -10000.0)", length_, keys,
           keys - length_ + 1);
    line("h = softmax(scores, -1) @ v");
  }

  void attention() {
    const bool is_fused = variant();
    if (is_fused) line("q, k, v = {}.chunk(3, -1)", linear("x", width_, 3 * width_));
    for (const char* name : {"q", "k", "v"}) {
      line("{} = {}.reshape({}, {}, {}, {}).transpose(1, 2)", name,
           is_fused ? name : linear("x", width_, width_), batch_, length_, heads_, head_size_);
    }
    if (choices_.percent(odds::model_blocks::kRotary)) rotate_queries_and_keys();
    attend(choices_.percent(odds::model_blocks::kCache) ? update_cache() : length_);
    const std::string merged = fmt::format("h.transpose(1, 2).reshape({}, {}, {})", batch_, length_, width_);
    line("x = {}", variant() ? linear(merged, width_, width_) : merged);
  }

  void optimizer_step() {
    const bool is_foreach = is_torch_ && variant();
    const auto tensors = [&](std::string_view role, bool is_positive = false) {
      const std::string matrix = floats(role, {length_, width_}, is_positive);
      return is_foreach ? fmt::format("[{}, {}]", matrix, floats(role, {width_}, is_positive)) : matrix;
    };
    const auto update = [&](std::string_view op, const std::string& target, const std::string& rest) {
      is_foreach ? line("_foreach_{}_({}, {})", op, target, rest) : line("{}.{}_({})", target, op, rest);
    };
    const std::string param = tensors("param");
    const std::string grad = tensors("grad");
    const std::string moment = tensors("moment");
    const bool is_adam = variant();
    if (!is_torch_) {
      line("{0}.scale_(0.9).add_({1} * {2})", moment, grad, is_adam ? 0.1 : 1.0);
      if (!is_adam) return line("{}.subtract_({} * 0.1)", param, moment);
      const std::string squares = tensors("squares", true);
      line("{0}.scale_(0.999).add_({1} * {1} * 0.001)", squares, grad);
      return line("{}.subtract_({} * 0.1 / (sqrt({}) + 1e-08))", param, moment, squares);
    }
    if (variant()) update("mul", param, "0.99");  // Weight decay.
    if (!is_adam) {
      update("mul", moment, "0.9");
      update("add", moment, grad);
      return update("add", param, moment + ", alpha=-0.1");
    }
    const std::string squares = tensors("squares", true);
    update("lerp", moment, grad + ", 0.1");
    update("mul", squares, "0.999");
    update("addcmul", squares, fmt::format("{0}, {0}, value=0.001", grad));
    line("{} = {}sqrt({})", is_foreach ? "root, other_root" : "root", is_foreach ? "_foreach_" : "", squares);
    const std::string roots = is_foreach ? "[root, other_root]" : "root";
    update("add", roots, "1e-08");
    update("addcdiv", param, fmt::format("{}, {}, value=-0.1", moment, roots));
  }

  const bool is_torch_;
  const DType dtype_;
  Choices& choices_;
  const std::int64_t batch_ = choices_.between(1, 3);
  const std::int64_t length_ = choices_.pick(std::array{1, 2, 3, 4, 5, 6, 8});
  const std::int64_t heads_ = choices_.between(1, 3);
  const std::int64_t head_size_ = choices_.pick(std::array{2, 4, 4, 6, 8});
  const std::int64_t width_ = heads_ * head_size_;
  std::vector<std::string> declarations_;
  std::map<std::string, Array> values_;
  std::vector<std::string> lines_;
};

}  // namespace

Case draw_layers(Dialect dialect, DType dtype, Choices& choices) {
  return LayerWriter(dialect, dtype, choices).write();
}

}  // namespace conform
