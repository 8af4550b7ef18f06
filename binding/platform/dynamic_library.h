// Finding and loading shared libraries. Folders are patterns for glob(), in which braces list alternatives.
#pragma once

#include <string>
#include <vector>

namespace pca::platform {

using Strings = std::vector<std::string>;

// The folders in a variable like PATH. Relative ones are left out: no code should be loaded because of where
// the process happens to run.
Strings foldersIn(const char* variable);
// The folder of the binary that holds this code.
std::string addonFolder();
// The path of `name` in the first of `folders` to hold it, or "".
std::string findFile(const Strings& folders, const std::string& name);

bool isLoaded(const std::string& name);
// Loads all or none, and returns the linker's complaint, or "". Once a library is loaded, the linker gives it
// to whatever needs one of that name. Where the last one has `symbol`, they are unloaded unless it is
// accepted.
std::string openAll(const Strings& paths, const char* symbol, bool (*accepts)(void* address));

struct LoadedSymbol {
  // Null if the library did not load or lacks the symbol.
  void* address;
  // Why the library did not load, or "".
  std::string complaint;
};

// Loads the library for good, and binds all its symbols now, so that a missing one cannot end the process
// later.
LoadedSymbol loadSymbol(const std::string& path, const char* symbol);

}  // namespace pca::platform
