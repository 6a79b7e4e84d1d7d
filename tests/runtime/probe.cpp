// Runs a plan three times in a new process, and prints what the runs did to it, as JSON:
//
//   probe PLAN THREADS real-time|traced|small-stack INPUT_FILE...
//
// Beside the file of a ranged input, FILE.shape has its extents as int64. In real time on one
// thread, a system call kills the process. An emulator has no such filter, so `traced` is real time
// without it: a trace must show no system call between the two of getrusage.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include <numeric>
#include "tests/runtime/digits.hpp"
#include "tests/runtime/interposer.hpp"

namespace tfc::test {
namespace {

constexpr std::size_t kSmallStackBytes = 32 << 10;

/// All but those of this program's own report.
void forbid_system_calls() {
  std::array<sock_filter, 6> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    throw std::runtime_error("cannot filter system calls");
}

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

void* run_and_report(void* context) {
  const long faults_before = page_faults();
  allocations = releases = locks = 0;
  int status = TFC_OK;
  for (int run = 0; run < 3; ++run) status |= tfc_context_run(static_cast<tfc_context*>(context));
  const long faults = page_faults() - faults_before;
  std::array<char, 200> line{};
  const int length =
      std::snprintf(line.data(), line.size(),
                    R"({"status": %d, "allocations": %ld, "locks": %ld, "faults": %ld})", status,
                    allocations + releases, locks.load(), faults);
  _exit(write(STDOUT_FILENO, line.data(), length) == length ? 0 : 1);
}

/// Strings of one width, padded with zeros, as NumPy has them.
std::vector<tfc_string> strings_in(std::string_view data, std::size_t count) {
  std::vector<tfc_string> strings;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view cell = data.substr(index * (data.size() / count), data.size() / count);
    const std::string_view string = cell.substr(0, cell.find_last_not_of('\0') + 1);
    strings.push_back({string.data(), string.size()});
  }
  return strings;
}

void probe(const std::vector<std::string>& arguments) {
  PlanOptions loading{std::stoul(arguments.at(1))};
  ContextOptions options;
  options.real_time = loading.without_onednn = arguments.at(2) != "small-stack";
  const Plan plan(arguments[0], loading);
  Context context(plan, {}, options);
  std::vector<std::string> inputs;
  std::vector<std::vector<tfc_string>> strings;
  inputs.reserve(plan.inputs().size());
  for (const PortInfo& port : plan.inputs()) {
    const std::string& data = inputs.emplace_back(content_of(arguments.at(3 + inputs.size())));
    std::size_t count = port.count;
    if (port.shape != port.least_shape) {
      std::vector<std::int64_t> shape(port.shape.size());
      content_of(arguments[2 + inputs.size()] + ".shape")
          .copy(reinterpret_cast<char*>(shape.data()), shape.size() * sizeof shape[0]);
      context.set_input_shape(port.name, shape);
      count = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
    }
    const void* elements = data.data();
    if (port.dtype == TFC_STRING) elements = strings.emplace_back(strings_in(data, count)).data();
    context.bind_input(port.name, elements, count, port.dtype);
  }
  if (allocations == 0) throw std::runtime_error("the interposer sees nothing");
  if (options.real_time) {
    if (loading.threads == 1 && arguments[2] == "real-time") forbid_system_calls();
    run_and_report(context.handle());
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSmallStackBytes);
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, run_and_report, context.handle()) == 0)
    pthread_join(thread, nullptr);
}

}  // namespace
}  // namespace tfc::test

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end a test's program
int main(int argc, char** argv) {
  tfc::test::probe({argv + 1, argv + argc});
  return 1;
}
