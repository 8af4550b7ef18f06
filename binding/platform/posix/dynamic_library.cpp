#include "platform/dynamic_library.h"

#include <dlfcn.h>
#include <glob.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

// musl lacks this flag. Only the search for CUDA uses it, and there is no CUDA for musl.
#ifndef GLOB_BRACE
#define GLOB_BRACE 0
#endif

namespace pca::platform {
namespace {

// A folder's name as a pattern for glob() that matches nothing else.
std::string literal(const std::string& folder) {
  std::string pattern;
  for (const char letter : folder) {
    if (std::string_view("\\*?[]{},").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace

Strings foldersIn(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value ? value : "");
  Strings folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(literal(folder));
  }
  return folders;
}

std::string addonFolder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&addonFolder), &info);
  return literal(std::filesystem::absolute(info.dli_fname).parent_path());
}

std::string findFile(const Strings& folders, const std::string& name) {
  for (const std::string& folder : folders) {
    glob_t matches{};
    const bool isFound = glob((folder + "/" + name).c_str(), GLOB_BRACE, nullptr, &matches) == 0;
    const std::string path = isFound ? matches.gl_pathv[0] : "";
    globfree(&matches);
    if (isFound) return path;
  }
  return "";
}

bool isLoaded(const std::string& name) { return dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD); }

std::string openAll(const Strings& paths, const char* symbol, bool (*accepts)(void* address)) {
  std::vector<void*> opened;
  const auto refuse = [&](std::string complaint) {
    for (; !opened.empty(); opened.pop_back()) dlclose(opened.back());
    return complaint;
  };
  for (const std::string& path : paths) {
    void* library = dlopen(path.c_str(), RTLD_LAZY);
    if (!library) return refuse(dlerror());
    opened.push_back(library);
  }
  void* address = dlsym(opened.back(), symbol);
  return !address || accepts(address) ? "" : refuse(paths.back() + " is too old");
}

LoadedSymbol loadSymbol(const std::string& path, const char* symbol) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (!library) return {nullptr, dlerror()};
  return {dlsym(library, symbol), ""};
}

}  // namespace pca::platform
