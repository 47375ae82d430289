// ONNX operators on Boost.Compute. The host works out offsets; only the device touches values.
#pragma once

#include <map>
#include <type_traits>

#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/gather.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/scatter.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/functional/convert.hpp>
#include <boost/compute/utility/program_cache.hpp>
#include <boost/compute/utility/source.hpp>

#include "node.hpp"

namespace compute = boost::compute;

struct Answer {
  Tensor output;
  bool is_native = true;  // one algorithm or kernel, changes of layout aside
};

// OpenCL C for floats and for integers; null where ONNX or OpenCL has no such form.
struct Formula {
  const char* floats;
  const char* integers = nullptr;
};

inline const std::map<std::string, Formula> unary_formulas = {
    {"Abs", {"fabs(a)", "abs(a)"}},
    {"Neg", {"-a", "-a"}},
    {"Relu", {"a < 0 ? 0 : a", "a < 0 ? 0 : a"}},
    {"BitwiseNot", {nullptr, "~a"}},
    {"Reciprocal", {"1 / a"}},
    {"Ceil", {"ceil(a)"}},
    {"Floor", {"floor(a)"}},
    {"Round", {"rint(a)"}},
    {"Sqrt", {"sqrt(a)"}},
    {"Exp", {"exp(a)"}},
    {"Log", {"log(a)"}},
    {"Erf", {"erf(a)"}},
    {"Sin", {"sin(a)"}},
    {"Cos", {"cos(a)"}},
    {"Tan", {"tan(a)"}},
    {"Asin", {"asin(a)"}},
    {"Acos", {"acos(a)"}},
    {"Atan", {"atan(a)"}},
    {"Sinh", {"sinh(a)"}},
    {"Cosh", {"cosh(a)"}},
    {"Tanh", {"tanh(a)"}},
};

inline const std::map<std::string, Formula> binary_formulas = {
    {"Add", {"a + b", "a + b"}},
    {"Sub", {"a - b", "a - b"}},
    {"Mul", {"a * b", "a * b"}},
    {"Div", {"a / b", "a / b"}},
    {"Pow", {"pow(a, b)"}},
    {"Max", {"fmax(a, b)", "max(a, b)"}},
    {"Min", {"fmin(a, b)", "min(a, b)"}},
    {"BitwiseAnd", {nullptr, "a & b"}},
    {"BitwiseOr", {nullptr, "a | b"}},
    {"BitwiseXor", {nullptr, "a ^ b"}},
};

// Boost.Compute once had a gemm and dropped it, so this one is a kernel that it builds and runs.
inline const char gemm_source[] = BOOST_COMPUTE_STRINGIZE_SOURCE(
    __kernel void gemm(__global T* y, __global const T* a, __global const T* b,
                       __global const T* c, uint2 a_strides, uint2 b_strides, uint2 c_strides,
                       uint depth, T alpha, T beta) {
      const uint row = get_global_id(0), column = get_global_id(1);
      T sum = 0;
      for (uint k = 0; k < depth; ++k) {
        sum += a[row * a_strides.x + k * a_strides.y] * b[k * b_strides.x + column * b_strides.y];
      }
      sum *= alpha;
      if (beta != 0) sum += beta * c[row * c_strides.x + column * c_strides.y];
      y[row * get_global_size(1) + column] = sum;
    });

// Calls `function` with a value of the C++ type for `dtype`. Each line adds to the build time.
template <class Function>
Answer with_type(const std::string& dtype, Function function) {
  if (dtype == "float32") return function(compute::float_());
  if (dtype == "float64") return function(compute::double_());
  if (dtype == "int32") return function(compute::int_());
  if (dtype == "int64") return function(compute::long_());
  if (dtype == "uint8") return function(compute::uchar_());
  if (dtype.find("float") != std::string::npos) throw Unsupported("Boost.Compute has no " + dtype);
  throw Skip("this runner was built without " + dtype);
}

// T is the type of the first input.
template <class T>
class Operators {
 public:
  Operators(const Node& node, compute::command_queue& queue) : node_(node), queue_(queue) {}

  Answer run() {
    const std::string op = node_.op();
    if (unary_formulas.count(op)) return unary(unary_formulas.at(op));
    if (binary_formulas.count(op)) return binary(binary_formulas.at(op));
    if (op == "Cast") return cast();
    if (op == "ReduceSum") return reduce_sum();
    if (op == "CumSum") return cumulative_sum();
    if (op == "Gather") return gather();
    if (op == "Gemm") return gemm();
    throw Skip("this runner has no " + op);
  }

 private:
  using Vector = compute::vector<T>;

  Answer unary(const Formula& formula) {
    const auto function = function_of<T(T)>(formula, "(T a)");
    Vector x = upload(node_.input(0));
    compute::transform(x.begin(), x.end(), x.begin(), function, queue_);
    return {download(x, node_.input(0).shape)};
  }

  Answer binary(const Formula& formula) {
    if (node_.input_count() != 2 || node_.input(0).dtype != node_.input(1).dtype) {
      throw Skip("this runner takes two operands of one dtype");
    }
    if (node_.opset() < 7) throw Skip("this runner broadcasts only as from opset 7");
    const auto function = function_of<T(T, T)>(formula, "(T a, T b)");
    const Shape shape = broadcast(node_.input(0).shape, node_.input(1).shape);
    Vector a = expanded(node_.input(0), shape), b = expanded(node_.input(1), shape);
    compute::transform(a.begin(), a.end(), b.begin(), a.begin(), function, queue_);
    return {download(a, shape)};
  }

  Answer cast() {
    return with_type(node_.output_dtype(), [this](auto zero) -> Answer {
      using To = decltype(zero);
      const Vector x = upload(node_.input(0));
      compute::vector<To> y(x.size(), queue_.get_context());
      compute::transform(x.begin(), x.end(), y.begin(), compute::convert<To>(), queue_);
      return {download(y, node_.input(0).shape)};
    });
  }

  Answer reduce_sum() {
    const Tensor& x = node_.input(0);
    const std::size_t rank = x.shape.size();
    // The axes became an input at opset 13.
    const Tensor* given = node_.optional_input(1);
    const auto axes = given ? integers_of(*given) : node_.attr("axes", std::vector<std::int64_t>());
    std::vector<bool> is_reduced(rank, axes.empty() && !node_.attr("noop_with_empty_axes", 0));
    for (const auto axis : axes) is_reduced[position(axis, rank)] = true;

    Shape order = up_to(rank), shape;
    std::stable_partition(order.begin(), order.end(), [&](auto at) { return !is_reduced[at]; });
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (!is_reduced[axis]) shape.push_back(x.shape[axis]);
      if (is_reduced[axis] && node_.attr("keepdims", 1)) shape.push_back(1);
    }
    const Vector rows = picked(upload(x), walk(x.shape, strides_of(x.shape, rank), order));
    const std::size_t count = count_of(shape);
    const Vector sums = by_rows(rows, count, 1, [this](Vector& row, Vector& sum) {
      compute::reduce(row.begin(), row.end(), sum.begin(), queue_);
    });
    return {download(sums, shape), count == 1};
  }

  Answer cumulative_sum() {
    const Tensor& x = node_.input(0);
    const auto axes = integers_of(node_.input(1));
    require(axes.size() == 1, "there must be one axis");
    const std::size_t axis = position(axes[0], x.shape.size()), length = x.shape[axis];
    const Shape strides = strides_of(x.shape, x.shape.size());
    Shape others = up_to(x.shape.size()), steps = up_to(length);
    others.erase(others.begin() + axis);
    if (node_.attr("reverse", 0)) std::reverse(steps.begin(), steps.end());
    const Offsets offsets = along(walk(x.shape, strides, others), steps, strides[axis]);

    Vector y = upload(x);
    const std::size_t count = offsets.size() / length;
    const Vector sums = by_rows(picked(y, offsets), count, length, [this](auto& row, auto& scan) {
      if (node_.attr("exclusive", 0)) {
        compute::exclusive_scan(row.begin(), row.end(), scan.begin(), queue_);
      } else {
        compute::inclusive_scan(row.begin(), row.end(), scan.begin(), queue_);
      }
    });
    const compute::vector<compute::uint_> map(offsets, queue_);
    compute::scatter(sums.begin(), sums.end(), map.begin(), y.begin(), queue_);
    return {download(y, x.shape), count == 1};
  }

  Answer gather() {
    const Tensor &data = node_.input(0), &indices = node_.input(1);
    const std::size_t axis = position(node_.attr("axis", std::int64_t{0}), data.shape.size());
    const Shape before(data.shape.begin(), data.shape.begin() + axis);
    const Shape after(data.shape.begin() + axis + 1, data.shape.end());
    Shape steps, shape = before;
    for (const auto at : integers_of(indices)) steps.push_back(position(at, data.shape[axis]));
    shape.insert(shape.end(), indices.shape.begin(), indices.shape.end());
    shape.insert(shape.end(), after.begin(), after.end());

    const std::size_t slice = count_of(after);
    const Offsets blocks = along({0}, up_to(count_of(before)), data.shape[axis] * slice);
    const Offsets offsets = along(along(blocks, steps, slice), up_to(slice), 1);
    return {download(picked(upload(data), offsets), shape)};
  }

  Answer gemm() {
    const Tensor &a = node_.input(0), &b = node_.input(1), *c = node_.optional_input(2);
    if (!std::is_floating_point_v<T> || a.shape.size() != 2) {
      throw Skip("this runner's Gemm takes matrices of floats");
    }
    require(b.shape.size() == 2, "B is no matrix");
    const bool a_turned = node_.attr("transA", 0), b_turned = node_.attr("transB", 0);
    const Shape shape{a.shape[a_turned], b.shape[!b_turned]};
    const std::size_t depth = a.shape[!a_turned];
    require(depth == b.shape[b_turned], "the inner dimensions differ");
    require(!c || broadcast(c->shape, shape) == shape, "C is larger than the product");

    const auto strides = [](const Shape& of, bool turned) {
      const Shape both = strides_of(of, 2);
      return compute::uint2_(both[turned], both[!turned]);
    };
    const compute::context context = queue_.get_context();
    const Vector left = upload(a), right = upload(b), addend = c ? upload(*c) : Vector(1, context);
    const Vector y(count_of(shape), context);
    const auto cache = compute::program_cache::get_global_cache(context);
    const std::string options = std::string("-DT=") + compute::type_name<T>();
    compute::kernel kernel(cache->get_or_build("gemm", options, gemm_source, context), "gemm");
    kernel.set_args(y, left, right, addend, strides(a.shape, a_turned), strides(b.shape, b_turned),
                    strides(c ? c->shape : Shape(), false), compute::uint_(depth),
                    T(node_.float_attr("alpha", 1)), T(c ? node_.float_attr("beta", 1) : 0));
    // PoCL compiles a kernel anew for each size of work-group, so there is only one.
    const std::size_t group[] = {1, 1};
    queue_.enqueue_nd_range_kernel(kernel, 2, nullptr, shape.data(), group);
    return {download(y, shape)};
  }

  template <class Signature>
  compute::function<Signature> function_of(const Formula& formula, const std::string& parameters) {
    const char* body = std::is_floating_point_v<T> ? formula.floats : formula.integers;
    if (!body) throw Skip("this runner has no " + node_.op() + " for this dtype");
    const std::string type = std::string("typedef ") + compute::type_name<T>() + " T;\n";
    return compute::make_function_from_source<Signature>(
        "formula", type + "T formula" + parameters + " { return " + body + "; }\n");
  }

  // Boost.Compute writes an iterator's offset into the kernel's source. So that one kernel serves
  // every row, each is copied to the start of a buffer.
  template <class Algorithm>
  Vector by_rows(const Vector& rows, std::size_t count, std::size_t width, Algorithm algorithm) {
    const compute::context context = queue_.get_context();
    Vector row(rows.size() / count, context), result(width, context), all(count * width, context);
    for (std::size_t at = 0; at < count; ++at) {
      compute::copy_n(rows.begin() + at * row.size(), row.size(), row.begin(), queue_);
      algorithm(row, result);
      compute::copy(result.begin(), result.end(), all.begin() + at * width, queue_);
    }
    return all;
  }

  Vector expanded(const Tensor& x, const Shape& shape) {
    if (x.shape == shape) return upload(x);
    return picked(upload(x), walk(shape, strides_of(x.shape, shape.size()), up_to(shape.size())));
  }

  Vector picked(const Vector& x, const Offsets& offsets) {
    if (offsets.empty()) throw Skip("no kernel runs for an empty result");
    const compute::vector<compute::uint_> map(offsets, queue_);
    Vector y(offsets.size(), queue_.get_context());
    compute::gather(map.begin(), map.end(), x.begin(), y.begin(), queue_);
    return y;
  }

  Vector upload(const Tensor& x) {
    if (x.bytes.empty()) throw Skip("OpenCL has no empty buffers");
    return Vector(values_of<T>(x), queue_);
  }

  template <class U>
  Tensor download(const compute::vector<U>& y, const Shape& shape) {
    Tensor output{"", dtype_of<U>(), shape, std::vector<char>(y.size() * sizeof(U))};
    queue_.enqueue_read_buffer(y.get_buffer(), 0, output.bytes.size(), output.bytes.data());
    return output;
  }

  template <class U>
  static std::string dtype_of() {
    const char* kind = std::is_floating_point_v<U> ? "float" : std::is_signed_v<U> ? "int" : "uint";
    return kind + std::to_string(8 * sizeof(U));
  }

  const Node& node_;
  compute::command_queue& queue_;
};
