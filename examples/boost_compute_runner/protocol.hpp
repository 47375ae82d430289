// The frames of opconform's runner protocol, version 1, for a little-endian POSIX machine.
// Nothing here is about Boost.Compute: copy it for a runner of your own.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace protocol {

using Json = nlohmann::json;
using Shape = std::vector<std::size_t>;

constexpr int version = 1;

// The runtime lacks this operator, dtype or attribute.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// No kernel of the runtime can be judged on this case.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

struct Tensor {
  std::string name;
  std::string dtype;
  Shape shape;
  std::vector<char> bytes;
};

struct Frame {
  Json header;
  std::vector<char> payload;
  std::vector<Tensor> tensors;
};

class Channel {
 public:
  // Frames get a descriptor of their own. What a driver prints goes to stderr, not into a frame.
  Channel() : out_(fdopen(dup(STDOUT_FILENO), "wb")) { dup2(STDERR_FILENO, STDOUT_FILENO); }

  // Gives nothing at the end of the input.
  std::optional<Frame> receive() {
    char prefix[prefix_size];
    if (std::fread(prefix, 1, prefix_size, stdin) != prefix_size) return std::nullopt;
    if (std::memcmp(prefix, magic, magic_size) != 0) throw std::runtime_error("that is no frame");
    std::uint32_t header_length;
    std::memcpy(&header_length, prefix + magic_size, sizeof header_length);

    Frame frame;
    frame.header = Json::parse(read(header_length));
    frame.payload = read(frame.header.at("payload_bytes"));
    for (const Json& each : frame.header.at("tensors")) {
      frame.tensors.push_back(
          {each.at("name"), each.at("dtype"), each.at("shape"), read(each.at("bytes"))});
    }
    return frame;
  }

  void send(Json header, const std::vector<Tensor>& tensors = {}) {
    std::uint64_t body_length = 0;
    for (const Tensor& each : tensors) {
      header["tensors"].push_back(
          {{"dtype", each.dtype}, {"shape", each.shape}, {"bytes", each.bytes.size()}});
      body_length += each.bytes.size();
    }
    // A driver's message need not be UTF-8.
    const std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
    const std::uint32_t header_length = text.size();
    write(magic, magic_size);
    write(&header_length, sizeof header_length);
    write(&body_length, sizeof body_length);
    write(text.data(), text.size());
    for (const Tensor& each : tensors) write(each.bytes.data(), each.bytes.size());
    std::fflush(out_);
  }

 private:
  static constexpr char magic[] = "\x89OPCONF\n";
  static constexpr std::size_t magic_size = 8, prefix_size = 20;

  static std::vector<char> read(std::size_t length) {
    std::vector<char> bytes(length);
    if (length && std::fread(bytes.data(), 1, length, stdin) != length) {
      throw std::runtime_error("the input ended in the middle of a frame");
    }
    return bytes;
  }

  void write(const void* data, std::size_t length) {
    if (length) std::fwrite(data, 1, length, out_);
  }

  std::FILE* out_;
};

}  // namespace protocol
