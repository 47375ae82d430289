// An opconform runner on Boost.Compute: opconform run -b command:cmd=build/runner

#include <iostream>
#include <set>

#include <boost/compute/system.hpp>
#include <boost/version.hpp>

#include "operators.hpp"

namespace {

compute::device device_for(const Json& start) {
  if (start.at("protocol") != protocol::version) {
    throw std::runtime_error("this runner speaks only protocol 1");
  }
  if (start.value("form", "case") != "case") {
    throw std::runtime_error("this runner takes only form=case");
  }
  const Json& options = start.at("options");
  for (const auto& option : options.items()) {
    if (option.key() != "device") throw std::runtime_error("there is no option." + option.key());
  }
  const std::string wanted = options.value("device", "");
  std::string present;
  for (const compute::device& device : compute::system::devices()) {
    if (device.name().find(wanted) != std::string::npos) return device;
    present += "; found " + device.name();
  }
  throw std::runtime_error("no OpenCL device has '" + wanted + "' in its name" + present);
}

class Runner {
 public:
  Runner(protocol::Channel& channel, const compute::device& device)
      : channel_(channel), queue_(compute::context(device), device) {}

  void answer(const protocol::Frame& request) {
    Json header = {{"type", "result"}, {"id", request.header.at("id")}};
    const auto decline = [&](const char* status, const std::exception& reason) {
      header.update({{"status", status}, {"message", reason.what()}});
      channel_.send(header);
    };
    try {
      const Answer answer = run(Node(request));
      header.update({{"status", "ok"}, {"route", answer.is_native ? "native" : "composed"}});
      channel_.send(header, {answer.output});
    } catch (const Unsupported& reason) {
      decline("unsupported", reason);
    } catch (const Skip& reason) {
      decline("skip", reason);
    } catch (const compute::opencl_error& error) {
      decline("error", error);
    } catch (const std::exception& error) {
      header["origin"] = "runner";  // not the library's, so it can't pass as a refusal
      decline("error", error);
    }
  }

 private:
  Answer run(const Node& node) {
    if (!node.domain().empty() || !node.optional_input(0)) {
      throw Skip("this runner has no " + node.op());
    }
    if (node.is_quantised_or_fused()) throw Skip("this runner neither quantises nor fuses");
    const std::string dtype = node.input(0).dtype, result_dtype = node.output_dtype();
    const bool has_doubles = queue_.get_device().supports_extension("cl_khr_fp64");
    if (!has_doubles && (dtype == "float64" || result_dtype == "float64")) {
      throw Unsupported("the device lacks cl_khr_fp64");
    }
    // The driver is about to compile kernels.
    if (seen_.insert(node.op() + dtype + result_dtype).second) channel_.send({{"type", "warming"}});
    const auto run_as = [&](auto zero) { return Operators<decltype(zero)>(node, queue_).run(); };
    return with_type(dtype, run_as);
  }

  protocol::Channel& channel_;
  compute::command_queue queue_;
  std::set<std::string> seen_;
};

}  // namespace

int main() {
  protocol::Channel channel;
  std::optional<Runner> runner;
  try {
    const auto start = channel.receive();
    if (!start) return 0;
    const compute::device device = device_for(start->header);
    runner.emplace(channel, device);
    channel.send({{"type", "ready"},
                  {"protocol", protocol::version},
                  {"form", "case"},
                  {"version", "Boost.Compute " BOOST_LIB_VERSION},
                  {"device", device.name()}});
    while (const auto request = channel.receive()) runner->answer(*request);
    return 0;
  } catch (const std::exception& error) {
    if (!runner) channel.send({{"type", "refused"}, {"message", error.what()}});
    std::cerr << error.what() << '\n';
    return 1;
  }
}
