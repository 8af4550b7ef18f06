#include "runtime/rates.h"

#include <chrono>
#include <limits>
#include <mutex>

namespace pca {
namespace {

class RatesTask final : public Task {
 public:
  RatesTask(const Context& context, Index card) : context_(context), card_(card) {}

  Index blockRows() const override { return 1; }
  void push(const Slice&) override { throw Error(Code::invalidInput, "A timing takes no rows."); }

  ModelState result() override {
    // Never destroyed: a timing may be running when the process exits. The lock keeps two from slowing each
    // other.
    static auto& mutex = *new std::mutex;
    static auto& known = *new std::map<std::pair<Index, int>, std::vector<double>>;
    const std::lock_guard lock(mutex);
    std::vector<double>& rates = known[{card_, context_.host.laneCount()}];
    if (rates.empty()) rates = measure();
    ModelState state;
    state.set("rates", rates);
    return state;
  }

 private:
  std::vector<double> measure() {
    std::vector<double> rates{productRate<double>(), productRate<float>()};
    if (backend_.capabilities().sharesHostMemory) return rates;
    constexpr int kRepeats = 32;
    const double launches = seconds([&] {
      for (int i = 0; i < kRepeats; ++i) backend_.zero(asBytes(cell_.view()));
    });
    const double roundTrips = seconds([&] {
      for (int i = 1; i < kRepeats; ++i) waitForDevice();
    });
    rates.insert(rates.end(), {uploadRate(), launches / kRepeats, roundTrips / kRepeats});
    return rates;
  }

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

  double uploadRate() {
    constexpr Index kCols = 1024, kMostRows = 4096;
    const HostMatrix x(std::min(kMostRows, backend_.blockRows(kCols * sizeof(double))), kCols);
    const HostRows rows{x.values.data(), Element::float64, x.rows, x.cols};
    return rows.bytes() / seconds([&] { backend_.stage(rows)->rows(); });
  }

  const Context context_;
  const Index card_;
  Backend& backend_ = context_.backend;
  const DeviceMatrix cell_ = zeros<double>(backend_, 1, 1);
};

}  // namespace

std::unique_ptr<Task> makeRatesTask(const Context& context, Index card) {
  return std::make_unique<RatesTask>(context, card);
}

}  // namespace pca
