// A request of the form "case", and the index arithmetic that operators share.
#pragma once

#include <algorithm>

#include "protocol.hpp"

using protocol::count_of;
using protocol::Json;
using protocol::Shape;
using protocol::Skip;
using protocol::Tensor;
using protocol::Unsupported;

// Boost.Compute knows nothing of shapes. Were this runner to refuse an invalid one with an error,
// the library would be credited with the refusal.
inline void require(bool is_valid, const std::string& fault) {
  if (!is_valid) throw Skip("Boost.Compute would not get to refuse this: " + fault);
}

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  std::vector<T> values(tensor.bytes.size() / sizeof(T));
  std::copy(tensor.bytes.begin(), tensor.bytes.end(), reinterpret_cast<char*>(values.data()));
  return values;
}

inline std::vector<std::int64_t> integers_of(const Tensor& tensor) {
  if (tensor.dtype == "int64") return values_of<std::int64_t>(tensor);
  const auto narrow = values_of<std::int32_t>(tensor);
  return {narrow.begin(), narrow.end()};
}

class Node {
 public:
  explicit Node(const protocol::Frame& request)
      : meta_(request.header.at("meta")), tensors_(request.tensors) {}

  std::string op() const { return meta_.at("op"); }
  std::string domain() const { return meta_.at("domain"); }
  int opset() const { return meta_.at("opset"); }
  std::string output_dtype() const { return meta_.at("outputs").at(0).at("dtype"); }
  std::size_t input_count() const { return meta_.at("inputs").size(); }

  bool is_quantised_or_fused() const {
    for (const char* side : {"inputs", "outputs"}) {
      for (const Json& each : meta_.at(side)) {
        if (!each.is_null() && !each.at("quant").is_null()) return true;
      }
    }
    return !meta_.at("activation").is_null();
  }

  // Null for an optional input that is omitted.
  const Tensor* optional_input(std::size_t at) const {
    if (at >= input_count() || meta_.at("inputs").at(at).is_null()) return nullptr;
    const std::string name = meta_.at("inputs").at(at).at("name");
    return &*std::find_if(tensors_.begin(), tensors_.end(),
                          [&](const Tensor& each) { return each.name == name; });
  }

  const Tensor& input(std::size_t at) const {
    require(optional_input(at), "an input is missing");
    return *optional_input(at);
  }

  template <class T>
  T attr(const char* name, T fallback) const {
    return meta_.at("attrs").value(name, fallback);
  }

  float float_attr(const char* name, float fallback) const {
    const Json value = attr<Json>(name, fallback);
    return value.is_string() ? std::stof(value.get<std::string>()) : value.get<float>();
  }

 private:
  const Json& meta_;
  const std::vector<Tensor>& tensors_;
};

// An axis or an index, which may count from the end.
inline std::size_t position(std::int64_t index, std::size_t length) {
  const auto limit = static_cast<std::int64_t>(length);
  require(-limit <= index && index < limit, "an axis or index is out of range");
  return index < 0 ? index + limit : index;
}

inline Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1, "the shapes don't broadcast");
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

// Row-major strides for `rank` axes, with 0 on those that are broadcast.
inline Shape strides_of(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  Shape strides(rank);
  for (std::size_t axis = rank, stride = 1; axis-- > 0; stride *= shape[axis]) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
  }
  return strides;
}

using Offsets = std::vector<std::uint32_t>;

// Extends each offset by one more axis, on which it takes these steps.
inline Offsets along(const Offsets& offsets, const Shape& steps, std::size_t stride) {
  Offsets extended;
  for (const auto offset : offsets) {
    for (const auto step : steps) extended.push_back(offset + step * stride);
  }
  return extended;
}

inline Shape up_to(std::size_t length) {
  Shape steps(length);
  std::iota(steps.begin(), steps.end(), 0);
  return steps;
}

// Where each element lies when the axes are walked in this order, the last one fastest.
inline Offsets walk(const Shape& shape, const Shape& strides, const Shape& axes) {
  Offsets offsets{0};
  for (const auto axis : axes) offsets = along(offsets, up_to(shape[axis]), strides[axis]);
  return offsets;
}
