#include "runtime/cuda_loader.h"

#include <variant>

#include "backend/solver_version.h"
#include "platform/dynamic_library.h"

namespace pca {
namespace {

using namespace platform;

struct Generation {
  int major;
  const char* oldestDriver;
  // Each after those that it needs.
  Strings libraries;
  // Where pip puts them, under site-packages/nvidia, and the wheels that hold them. A wheel without a
  // CUDA version in its name follows the newest CUDA, so it is pinned to the number in its library's name.
  const char* wheelFolders;
  const char* wheels;
};

std::vector<Generation> generationsNewestFirst() {
  return {{13,
           "580",
           {"libnvJitLink.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcusparse.so.12",
            "libcusolver.so.12"},
           "cu13",
           "'nvidia-cublas==13.*' 'nvidia-cusolver==12.*' 'nvidia-cusparse==12.*' 'nvidia-nvjitlink==13.*'"},
          {12,
           "525",
           {"libnvJitLink.so.12", "libcublasLt.so.12", "libcublas.so.12", "libcusparse.so.12",
            "libcusolver.so.11"},
           "{nvjitlink,cublas,cusparse,cusolver}",
           "nvidia-cublas-cu12 nvidia-cusolver-cu12 nvidia-cusparse-cu12"}};
}

[[noreturn]] void unavailable(const std::string& reason) { throw Error(Code::deviceUnavailable, reason); }

Strings chosenFolders() { return foldersIn("PCA_NATIVE_CUDA_PATH"); }

// Each entry is one installation, whose libraries belong together.
std::vector<Strings> likelyInstallations(const Generation& generation) {
  Strings prefixes;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const std::string& folder : foldersIn(variable)) prefixes.push_back(folder);
  }
  for (const std::string& folder : foldersIn("PATH")) prefixes.push_back(folder + "/..");
  for (const std::string& home : foldersIn("HOME")) prefixes.push_back(home + "/.local");
  prefixes.insert(prefixes.end(),
                  {"/usr/local/cuda", text("/usr/local/cuda-", generation.major, "*"), "/opt/conda"});

  std::vector<Strings> installations{{text(addonFolder(), "/pca_cuda", generation.major, ".libs")}};
  for (const std::string& prefix : prefixes) {
    installations.push_back({prefix + "/{lib64,lib,targets/*/lib}"});
    installations.push_back(
        {text(prefix, "/lib/python3*/{site,dist}-packages/nvidia/", generation.wheelFolders, "/lib")});
  }
  return installations;
}

bool isAnySolver(void*) { return true; }
bool isSoundSolver(void* getProperty) {
  return hasSoundEigensolver(reinterpret_cast<int (*)(int, int*)>(getProperty));
}

void preloadLibraries(const Generation& generation) {
  constexpr const char* kVersionOfSolver = "cusolverGetProperty";
  // What is wrong with the installation that comes nearest to whole.
  std::string problem;
  std::size_t mostFound = 0;
  const auto opensFrom = [&](const Strings& folders, bool (*accepts)(void*)) {
    Strings paths;
    std::string missing;
    for (const std::string& name : generation.libraries) {
      // Another part of the process may have loaded it, and two copies must not mix.
      const std::string path = isLoaded(name) ? name : findFile(folders, name);
      if (path.empty()) {
        missing += (missing.empty() ? "" : ", ") + name;
      } else {
        paths.push_back(path);
      }
    }
    const std::string complaint =
        missing.empty() ? openAll(paths, kVersionOfSolver, accepts) : text("could not find ", missing);
    if (problem.empty() || paths.size() > mostFound) {
      problem = complaint;
      mostFound = paths.size();
    }
    return complaint.empty();
  };

  if (opensFrom(chosenFolders(), isAnySolver)) return;
  for (const auto accepts : {isSoundSolver, isAnySolver}) {
    // By name, which searches LD_LIBRARY_PATH and the system's folders. The plugin links to the last three,
    // which find the others.
    if (openAll({generation.libraries.end() - 3, generation.libraries.end()}, kVersionOfSolver, accepts)
            .empty())
      return;
    for (const Strings& folders : likelyInstallations(generation)) {
      if (opensFrom(folders, accepts)) return;
    }
  }
  unavailable(text("CUDA ", generation.major, "'s libraries did not load: ", problem,
                   ". Install them with `pip install ", generation.wheels,
                   "`, conda or the CUDA toolkit, or name their folder in PCA_NATIVE_CUDA_PATH."));
}

const Plugin* openPlugin(const std::string& path) {
  const auto [address, complaint] = loadSymbol(path, "pcaCudaPlugin");
  if (!complaint.empty()) unavailable(text("The CUDA plugin did not load: ", complaint, "."));
  const auto entry = reinterpret_cast<decltype(&pcaCudaPlugin)>(address);
  const Plugin* plugin = entry ? entry(kPluginVersion) : nullptr;
  if (!plugin)
    unavailable(text(path, " belongs to another version of pca-native. Install or build it again."));
  return plugin;
}

const Plugin* loadPlugin() {
  const int driver = cudaDriverVersion();
  Strings folders = chosenFolders();
  folders.push_back(addonFolder());
  std::string reasons;
  for (const Generation& generation : generationsNewestFirst()) {
    const std::string path = findFile(folders, text("pca_cuda", generation.major, ".so"));
    if (path.empty()) continue;
    try {
      if (driver / 1000 < generation.major) {
        unavailable(text("The NVIDIA driver is too old for CUDA ", generation.major, ": it runs CUDA ",
                         driver / 1000, ".", driver % 1000 / 10, ". Install version ",
                         generation.oldestDriver, " or later."));
      }
      preloadLibraries(generation);
      return openPlugin(path);
    } catch (const Error& error) {
      reasons += text(reasons.empty() ? "" : " Or: ", error.what());
    }
  }
  unavailable(!reasons.empty()
                  ? reasons
                  : "This build of pca-native has no CUDA plugin. Install a prebuilt package, or "
                    "build from source with PCA_NATIVE_CUDA=1.");
}

}  // namespace

int cudaDriverVersion() {
  const std::string chosen = findFile(chosenFolders(), "libcuda.so.1");
  const auto ask = reinterpret_cast<int (*)(int*)>(
      loadSymbol(chosen.empty() ? "libcuda.so.1" : chosen, "cuDriverGetVersion").address);
  int version = 0;
  if (!ask || ask(&version) != 0) {
    unavailable(
        "There is no NVIDIA driver: libcuda.so.1 did not load. Install the driver, or start the container "
        "with --gpus all.");
  }
  return version;
}

const Plugin& cudaPlugin() {
  // Never destroyed: a job may still be running when the process exits.
  static const auto* const outcome = [] {
    using Outcome = std::variant<const Plugin*, Error>;
    try {
      return new Outcome(loadPlugin());
    } catch (const Error& error) {
      return new Outcome(error);
    }
  }();
  if (const Error* error = std::get_if<Error>(outcome)) throw *error;
  return *std::get<const Plugin*>(*outcome);
}

}  // namespace pca
