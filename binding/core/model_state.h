// A fitted model: named matrices in host memory, never changed once made. The names are those of the
// attributes and of the tensors in a model file. Copies share their tensors.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <string>

#include "backend/buffers.h"

namespace pca {

class RowSample;

class ModelState {
 public:
  static constexpr Index kAnySize = -1;

  void set(const std::string& name, HostMatrix value) {
    tensors_[name] = std::make_shared<const HostMatrix>(std::move(value));
  }
  void set(const std::string& name, std::vector<double> row) { set(name, HostMatrix(std::move(row))); }
  void set(const std::string& name, double scalar) { set(name, std::vector<double>{scalar}); }

  bool has(const std::string& name) const { return tensors_.contains(name); }
  const auto& tensors() const { return tensors_; }

  void removeAll(std::string_view prefix) {
    std::erase_if(tensors_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  }
  void takeAll(std::string_view prefix, const ModelState& from) {
    for (const auto& [name, value] : from.tensors_) {
      if (name.starts_with(prefix)) tensors_[name] = value;
    }
  }

  // For its shape alone.
  const HostMatrix& unchecked(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) throw Error(Code::badModel, text("The model has no tensor \"", name, "\"."));
    return *found->second;
  }

  // A state may come from a file, so nothing is read from it unchecked.
  const HostMatrix& matrix(const std::string& name, Index rows, Index cols) const {
    const HostMatrix& value = unchecked(name);
    if ((rows != kAnySize && value.rows != rows) || (cols != kAnySize && value.cols != cols)) {
      throw Error(Code::badModel, text("The model's tensor \"", name, "\" is ", value.rows, " x ", value.cols,
                                       ", which does not match the rest of the model."));
    }
    if (!std::ranges::all_of(value.values, [](double x) { return std::isfinite(x); })) {
      throw Error(Code::badModel,
                  text("The model's tensor \"", name, "\" holds a value that is not finite."));
    }
    return value;
  }
  const std::vector<double>& row(const std::string& name, Index size) const {
    return matrix(name, 1, size).values;
  }
  double scalar(const std::string& name) const { return row(name, 1)[0]; }

  Index count(const std::string& name) const {
    const double value = scalar(name);
    if (value < 0 || value > 0x1p53)
      throw Error(Code::badModel, text("The model's \"", name, "\" is no count."));
    return static_cast<Index>(value);
  }

  // What each column is divided by.
  std::vector<double> scale(Index cols) const {
    return has("scale") ? row("scale", cols) : std::vector(cols, 1.0);
  }

  // The n of its variances: the number of rows or, where they are forgotten, their total weight.
  double weight() const { return scalar(has("totalWeight") ? "totalWeight" : "nSamplesSeen"); }

  // How many equal rows would give as much evidence. Weights that fall geometrically count about twice.
  double effectiveRows() const { return std::min(scalar("nSamplesSeen"), 2 * weight()); }

  // Never empty, which the back ends could not take.
  const HostMatrix& components(Index cols) const {
    const HostMatrix& value = matrix("components", kAnySize, cols);
    if (value.values.empty()) throw Error(Code::badModel, "The model has no components.");
    return value;
  }

  // Some of the last update's rows. It is no tensor, so it is never saved.
  std::shared_ptr<const RowSample> sample;

 private:
  std::map<std::string, std::shared_ptr<const HostMatrix>> tensors_;
};

}  // namespace pca
