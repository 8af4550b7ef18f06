// A task's options, as plain data that can leave the main thread. lib/ has validated them.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "backend/error.h"

namespace pca {

class Settings {
 public:
  using Value = std::variant<double, std::string, std::vector<double>>;

  void set(const std::string& name, Value value) { values_[name] = std::move(value); }
  bool has(const std::string& name) const { return values_.contains(name); }

  template <class T>
  const T& get(const std::string& name) const {
    const auto found = values_.find(name);
    const T* value = found == values_.end() ? nullptr : std::get_if<T>(&found->second);
    if (!value) throw Error(Code::invalidOption, text("The setting \"", name, "\" is missing."));
    return *value;
  }

  // An absent number is 0, and so false.
  double number(const std::string& name) const { return has(name) ? get<double>(name) : 0; }
  Index count(const std::string& name) const { return static_cast<Index>(number(name)); }
  bool flag(const std::string& name) const { return number(name) != 0; }

  template <class T>
  T choice(const std::string& name, std::initializer_list<std::pair<const char*, T>> choices) const {
    const std::string& word = get<std::string>(name);
    for (const auto& [key, value] : choices) {
      if (word == key) return value;
    }
    throw Error(Code::invalidOption, text("The setting \"", name, "\" cannot be \"", word, "\"."));
  }

 private:
  std::map<std::string, Value> values_;
};

}  // namespace pca
