// WebAssembly has one heap that never shrinks, loads no libraries, and has its threads ended by Node.
#include <cstdlib>

#include "platform/aligned_memory.h"
#include "platform/dynamic_library.h"
#include "platform/exit_hooks.h"

namespace pca::platform {
namespace {

constexpr const char* kNoLibraries = "the WebAssembly build cannot load libraries";

}  // namespace

void* allocateAligned(std::size_t bytes) {
  void* block = nullptr;
  return posix_memalign(&block, 64, bytes) == 0 ? block : nullptr;
}
void freeAligned(void* block) { std::free(block); }
void preferHugePages(void*, std::size_t) {}
void trimHeap() {}

Strings foldersIn(const char*) { return {}; }
std::string addonFolder() { return ""; }
std::string findFile(const Strings&, const std::string&) { return ""; }
bool isLoaded(const std::string&) { return false; }
std::string openAll(const Strings&, const char*, bool (*)(void*)) { return kNoLibraries; }
LoadedSymbol loadSymbol(const std::string&, const char*) { return {nullptr, kNoLibraries}; }

void onExit(void (*)(std::optional<int>)) {}
void onThreadEnd(void (*)()) {}
void exitAtOnce(int status) { std::_Exit(status); }

}  // namespace pca::platform
