#include "runtime/rates.h"

#include <chrono>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>

#include "cpu/thread_pool.h"

namespace pca {
namespace {

class Stopwatch {
 public:
  explicit Stopwatch(const Context& context) : context_(context) {}

  Rates measure(bool isCard) {
    const double float64 = productRate<double>(), float32 = productRate<float>();
    if (!isCard) return {float64, float32};
    constexpr int kRepeats = 32;
    const double launches = seconds([&] {
      for (int i = 0; i < kRepeats; ++i) backend_.zero(asBytes(cell_.view()));
    });
    const double roundTrips = seconds([&] {
      for (int i = 1; i < kRepeats; ++i) waitForDevice();
    });
    constexpr Index kCols = 1024, kMostRows = 4096;
    HostMatrix x(std::min(kMostRows, backend_.blockRows(kCols * sizeof(double))), kCols);
    return {float64, float32, uploadRate(x), launches / kRepeats, roundTrips / kRepeats, downloadRate(x)};
  }

 private:
  void waitForDevice() { toHost(backend_, cell_.view()); }

  // The best of three, since the first run starts threads and loads kernels, and any may be interrupted.
  template <class Work>
  double seconds(const Work& work) {
    using Clock = std::chrono::steady_clock;
    double best = std::numeric_limits<double>::infinity();
    waitForDevice();
    for (int run = 0; run < 3; ++run) {
      context_.stopIfCancelled();
      const auto start = Clock::now();
      work();
      waitForDevice();
      best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
    }
    return std::max(best, 1e-9);
  }

  // The product grows until it is long enough to time, so a slow device is not kept for long.
  template <class T>
  double productRate() {
    constexpr double kLongEnough = 1.5e-3;
    constexpr Index kLargestOrder = 2048;
    double best = 0;
    for (Index order = 128;;) {
      const auto square = [&] { return zeros<T>(backend_, order, order); };
      const DeviceArray<T> a = square(), b = square(), c = square();
      const double taken = seconds([&] { backend_.in<T>().gemm(no, yes, 1, a, b, 0, c); });
      best = std::max(best, 2.0 * order * order * order / taken);
      order = ceilDiv(order * 3 / 2, 64) * 64;
      const bool fits = order <= kLargestOrder && backend_.hasRoomFor(3 * order * order * Index{sizeof(T)});
      if (taken >= kLongEnough || !fits) return best;
    }
  }

  double downloadRate(HostMatrix& to) {
    const DeviceMatrix from = zeros<double>(backend_, to.rows, to.cols);
    return 8.0 * to.rows * to.cols /
           seconds([&] { backend_.download(asBytes(from.view()), asBytes(to.view())); });
  }

  double uploadRate(const HostMatrix& x) {
    const HostRows rows{x.values.data(), Element::float64, x.rows, x.cols};
    return rows.bytes() / seconds([&] { backend_.stage(rows)->rows(); });
  }

  const Context context_;
  Backend& backend_ = context_.backend;
  const DeviceMatrix cell_ = zeros<double>(backend_, 1, 1);
};

struct Timings {
  // Keeps two timings from slowing each other.
  std::mutex timing;
  std::mutex reading;
  std::map<std::pair<int, int>, Rates> known;
};

// Never destroyed: a timing may be running when the process exits.
Timings& timings() {
  static Timings& instance = *new Timings;
  return instance;
}

// The stand-in's speed is an accident, so tests of "auto" give the figures in these variables.
Rates overridden(Rates rates, const char* variable) {
  if (const char* given = std::getenv(variable)) {
    std::istringstream(given) >> rates.float64 >> rates.float32 >> rates.uploadBytesPerSecond >>
        rates.launchSeconds >> rates.roundTripSeconds >> rates.downloadBytesPerSecond;
  }
  return rates;
}

}  // namespace

std::optional<Rates> knownRates(int device, int threads) {
  const std::lock_guard lock(timings().reading);
  const auto found = timings().known.find({device, std::min(threads, kMostThreads)});
  return found == timings().known.end() ? std::nullopt : std::optional(found->second);
}

Rates timedRates(const Context& context, int device) {
  const int threads = context.host.laneCount();
  if (const auto known = knownRates(device, threads)) return *known;
  const std::lock_guard alone(timings().timing);
  if (const auto known = knownRates(device, threads)) return *known;
  const Rates rates = overridden(Stopwatch(context).measure(device != kCpu),
                                 device == kCpu ? "PCA_NATIVE_CPU_RATES" : "PCA_NATIVE_CARD_RATES");
  const std::lock_guard lock(timings().reading);
  return timings().known[{device, threads}] = rates;
}

}  // namespace pca
