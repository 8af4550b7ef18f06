#include "runtime/cuda_devices.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/cuda_connection.h"
#include "runtime/cuda_loader.h"
#include "runtime/cuda_self_check.h"
#include "runtime/executor.h"

namespace pca {
namespace {

// The oldest cards that the plugin has code for: Turing.
constexpr int kOldestCapability = 75;
constexpr std::size_t kMostIdleSessions = 8;

using Connections = std::vector<std::unique_ptr<CudaConnection>>;

struct CardState {
  Connections idle;
  bool isTrusted = false, wasLeased = false;
  int leases = 0;
  // A card that gave a wrong answer is not tried again.
  std::string selfCheckFailure;
};

struct Pool {
  std::mutex mutex;
  std::map<int, CardState> cards;
  int retainers = 0;
};

// Never destroyed: CUDA may have shut down by the time that static destructors run.
Pool& pool() {
  static Pool& instance = *new Pool;
  return instance;
}

std::vector<Card> listCards() {
  const Plugin& plugin = cudaPlugin();
  Fault fault;
  std::vector<Card> cards(plugin.countCards(fault));
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i] = plugin.describeCard(static_cast<int>(i), fault);
  fault.throwIfRaised();
  if (cards.empty()) {
    throw Error(Code::deviceUnavailable,
                "The NVIDIA driver sees no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
  }
  return cards;
}

// "" if there is none.
std::string problemWith(const std::vector<Card>& cards, int index) {
  if (index >= std::ssize(cards)) {
    return text("There is no card ", index, ": the driver sees ", cards.size(), ", numbered from 0.");
  }
  const Card& card = cards[index];
  if (card.major * 10 + card.minor < kOldestCapability) {
    return text("Card ", index, " (", card.name, ") has compute capability ", card.major, ".", card.minor,
                ", but 7.5 (Turing) or later is needed.");
  }
  std::lock_guard lock(pool().mutex);
  return pool().cards[index].selfCheckFailure;
}

std::unique_ptr<CudaConnection> connect(int card, Backend& cpu, int threads) {
  if (const std::string problem = problemWith(listCards(), card); !problem.empty()) {
    throw Error(Code::deviceUnavailable, problem);
  }
  auto connection = std::make_unique<CudaConnection>(cudaPlugin(), card);
  std::unique_lock lock(pool().mutex);
  CardState& state = pool().cards[card];
  if (state.isTrusted) return connection;
  lock.unlock();
  const std::string failure = disagreementWithCpu(connection->attach(cpu, threads, true), cpu);
  // CUDA's libraries have by now registered their own exit handlers, and the last registered runs first. This
  // serves where the thread that asked for the card has ended. See stopStepsFirstAtExit() for the others.
  stopStepsBeforeExit();
  lock.lock();
  state.isTrusted = failure.empty();
  state.selfCheckFailure = failure;
  if (!state.isTrusted) throw Error(Code::deviceUnavailable, failure);
  return connection;
}

// Closing a session waits for the whole card, so it is never done on the caller's thread.
void closeIfUnwanted() {
  const auto close = [] {
    std::vector<Connections> toClose;
    std::lock_guard lock(pool().mutex);
    if (pool().retainers > 0) return;
    for (auto& [card, state] : pool().cards) toClose.push_back(std::exchange(state.idle, {}));
  };
  {
    std::lock_guard lock(pool().mutex);
    const auto hasIdle = [](const auto& entry) { return !entry.second.idle.empty(); };
    if (pool().retainers > 0 || std::ranges::none_of(pool().cards, hasIdle)) return;
  }
  try {
    runInBackground(nullptr, close, [] {});
  } catch (const std::exception&) {
    // No thread could be started.
    close();
  }
}

class Lease {
 public:
  Lease(int card, Backend& cpu, int threads) {
    {
      std::lock_guard lock(pool().mutex);
      if (Connections& idle = pool().cards[card].idle; !idle.empty()) {
        connection_ = std::move(idle.back());
        idle.pop_back();
      }
    }
    if (!connection_) connection_ = connect(card, cpu, threads);
    backend = &connection_->attach(cpu, threads);
    std::lock_guard lock(pool().mutex);
    pool().cards[card].wasLeased = true;
    ++pool().cards[card].leases;
  }

  ~Lease() {
    // Closing a session takes a while, so it waits until the lock is gone.
    Connections toClose;
    std::unique_lock lock(pool().mutex);
    CardState& state = pool().cards[connection_->card()];
    --state.leases;
    if (!state.idle.empty()) {
      lock.unlock();
      connection_->session().trim();
      lock.lock();
    }
    if (!connection_->session().isSound()) {
      // The card may be lost, or its memory held by the others.
      toClose.swap(state.idle);
      state.isTrusted = false;
    } else if (state.idle.size() < kMostIdleSessions) {
      state.idle.push_back(std::move(connection_));
      lock.unlock();
      closeIfUnwanted();
    }
  }

  Backend* backend;

 private:
  std::unique_ptr<CudaConnection> connection_;
};

}  // namespace

CudaSurvey surveyCuda() {
  CudaSurvey survey;
  try {
    survey.cards = listCards();
  } catch (const Error& error) {
    return {{}, error.what()};
  }
  for (int index = static_cast<int>(survey.cards.size()) - 1; index >= 0; --index) {
    survey.problem = problemWith(survey.cards, index);
    if (survey.problem.empty()) break;
  }
  return survey;
}

std::shared_ptr<Backend> leaseCudaBackend(int card, Backend& cpu, int threads) {
  const auto lease = std::make_shared<Lease>(card, cpu, threads);
  return {lease, lease->backend};
}

Warmth warmthOfCard(int card) {
  std::lock_guard lock(pool().mutex);
  const CardState& state = pool().cards[card];
  if (state.leases > 0 || (pool().retainers > 0 && !state.idle.empty())) return Warmth::warm;
  return state.wasLeased ? Warmth::open : Warmth::cold;
}

void retainCudaSessions() {
  std::lock_guard lock(pool().mutex);
  ++pool().retainers;
}

void releaseCudaSessions() {
  abandonCudaSessions();
  closeIfUnwanted();
}

void abandonCudaSessions() {
  std::lock_guard lock(pool().mutex);
  --pool().retainers;
}

}  // namespace pca
