#include "core/linear/moments.h"

#include "core/host_rows.h"

namespace pca {
namespace {

[[noreturn]] void refuseOverflow(Index column) {
  throw Error(Code::numerical, text("The values in column ", column,
                                    " are too large to add up in double precision. Scale them down."));
}

double correctionWeight(double a, double b) { return std::sqrt(a / (a + b) * b); }

}  // namespace

Moments::Moments(Index cols, bool centred)
    : centred_(centred), origin_(cols), offset_(cols), norms_(cols), blockShift_(cols) {}

Moments::Moments(const ModelState& state, Index cols, bool centred)
    : centred_(centred),
      count_(state.count("nSamplesSeen")),
      weight_(state.weight()),
      forgets_(state.has("totalWeight")),
      origin_(state.row("resume.meanOrigin", cols)),
      offset_(state.row("resume.meanOffset", cols)),
      norms_(state.row("deviationNorms", cols)),
      blockShift_(cols) {
  moveOriginToMean();
}

void Moments::saveTo(ModelState& state) const {
  state.set("nSamplesSeen", static_cast<double>(count_));
  if (forgets_) state.set("totalWeight", weight_);
  Moments moved = *this;
  moved.moveOriginToMean();
  state.set("resume.meanOrigin", std::move(moved.origin_));
  state.set("resume.meanOffset", std::move(moved.offset_));
  state.set("deviationNorms", norms_);
}

void Moments::moveOriginToMean() {
  for (Index j = 0; j < cols(); ++j) {
    const double mean = origin_[j] + offset_[j], moved = mean - origin_[j];
    offset_[j] = (origin_[j] - (mean - moved)) + (offset_[j] - moved);
    origin_[j] = mean;
  }
}

double Moments::absorb(Index column, double offset, double otherNorm, double weight) {
  const double change = offset - offset_[column];
  norms_[column] = norm(norms_[column], otherNorm, correctionWeight(weight_, weight) * change);
  offset_[column] += change * (weight / (weight_ + weight));
  if (!std::isfinite(norms_[column])) refuseOverflow(column);
  return change;
}

void Moments::add(Backend& backend, const Block& block) {
  const Index d = cols(), rows = block.host.rows;
  Vector factor(d, 1.0);
  HostMatrix sums(3, d);
  backend.columnSums(block.device, factor, sums.view());
  const auto isFinite = [](double x) { return std::isfinite(x); };
  if (!std::ranges::all_of(sums.row(0), isFinite)) requireFinite(block.host, block.firstRow);
  if (!std::ranges::all_of(sums.row(2), isSafeToSquare)) {
    factor = tabulate(d, [&](Index j) { return 1 / unitNear(sums[2][j]); });
    backend.columnSums(block.device, factor, sums.view());
  }

  const Vector first = withAnyCells(block.host, [&](const auto* cells) { return Vector(cells, cells + d); });
  startBlock(first);
  for (Index j = 0; j < d; ++j) {
    const double meanFromFirst = sums[0][j] / static_cast<double>(rows);
    const double squares = sums[1][j] - sums[0][j] * meanFromFirst;
    absorbBlock(j, first[j], meanFromFirst / factor[j], std::sqrt(std::max(squares, 0.0)) / factor[j],
                static_cast<double>(rows));
  }
  countRows(rows, static_cast<double>(rows));
}

void Moments::add(const Block& block, std::span<const double> weights) {
  const Index d = cols(), rows = block.host.rows;
  requireFinite(block.host, block.firstRow);
  const double weight = sum(weights);
  Vector base, peaks(d), means(d), squares(d), factor(d, 1.0);
  withAnyCells(block.host, [&](const auto* cells) {
    base.assign(cells + (rows - 1) * d, cells + rows * d);
    const auto forCells = [&](auto visit) {
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < d; ++j)
          visit(j, (static_cast<double>(cells[i * d + j]) - base[j]) * factor[j], weights[i]);
      }
    };
    forCells([&](Index j, double y, double) { peaks[j] = std::max(peaks[j], std::abs(y)); });
    factor = tabulate(d, [&](Index j) { return 1 / unitNear(peaks[j]); });
    forCells([&](Index j, double y, double w) { means[j] += w / weight * y; });
    forCells([&](Index j, double y, double w) { squares[j] += w * (y - means[j]) * (y - means[j]); });
  });
  startBlock(base);
  for (Index j = 0; j < d; ++j)
    absorbBlock(j, base[j], means[j] / factor[j], std::sqrt(squares[j]) / factor[j], weight);
  countRows(rows, weight);
}

void Moments::decay(double factor) {
  forgets_ = true;
  weight_ *= factor;
  for (double& norm : norms_) norm *= std::sqrt(factor);
}

void Moments::startBlock(const Vector& base) {
  if (weight_ > 0) return moveOriginToMean();
  origin_ = base;
  offset_.assign(base.size(), 0);
}

void Moments::countRows(Index rows, double weight) {
  count_ += rows;
  weight_ += weight;
}

void Moments::add(SparseRows x) {
  const Index d = cols();
  const double rows = static_cast<double>(x.rows);
  Vector base = expanded(x.rowRange(0, 1)).values, counts(d), peaks(d), means(d), squares(d);
  x.forEachValue([&](Index j, double) { ++counts[j]; });
  // Sums are taken about a cell that the column has, so that a constant one's are exactly 0.
  for (Index j = 0; j < d; ++j) base[j] = counts[j] == rows ? base[j] : 0;
  startBlock(base);
  x.forEachValue([&](Index j, double value) { peaks[j] = std::max(peaks[j], std::abs(value - base[j])); });
  const Vector factor =
      tabulate(d, [&](Index j) { return isSafeToSquare(peaks[j]) ? 1 : 1 / unitNear(peaks[j]); });
  x.forEachValue([&](Index j, double value) { means[j] += (value - base[j]) * factor[j]; });
  for (double& mean : means) mean /= rows;
  x.forEachValue([&](Index j, double value) {
    const double deviation = (value - base[j]) * factor[j] - means[j];
    squares[j] += deviation * deviation;
  });
  for (Index j = 0; j < d; ++j) {
    const double all = squares[j] + (rows - counts[j]) * means[j] * means[j];
    absorbBlock(j, base[j], means[j] / factor[j], std::sqrt(all) / factor[j], rows);
  }
  countRows(x.rows, rows);
}

void Moments::absorbBlock(Index column, double base, double excess, double norm, double weight) {
  const double offset = (base - origin_[column]) + excess, change = absorb(column, offset, norm, weight);
  const double reach = std::sqrt(weight_ / (weight_ + weight));
  if (centred_) blockShift_[column] = offset + reach * change;
}

Centring Moments::centring(std::span<const double> factor) const {
  // Uncentred, the shift stays all zeros and serves as the origin too.
  return {centred_ ? origin_ : blockShift_, blockShift_, factor};
}

Vector Moments::merge(const Moments& other) {
  startBlock(other.origin_);
  const double weight = centred_ ? correctionWeight(weight_, other.weight_) : 0;
  const Vector correction = tabulate(cols(), [&](Index j) {
    return weight *
           absorb(j, (other.origin_[j] - origin_[j]) + other.offset_[j], other.norms_[j], other.weight_);
  });
  countRows(other.count_, other.weight_);
  return correction;
}

Vector Moments::mean() const {
  return tabulate(cols(), [&](Index j) { return origin_[j] + offset_[j]; });
}

Vector Moments::uncentredNorms(const Vector& divisors) const {
  const double root = std::sqrt(weight_);
  return tabulate(cols(),
                  [&](Index j) { return norm(norms_[j], root * (origin_[j] + offset_[j])) / divisors[j]; });
}

Vector Moments::columnNorms() const {
  if (centred_) return norms_;
  const Vector norms = uncentredNorms(Vector(cols(), 1.0));
  for (Index j = 0; j < cols(); ++j) {
    if (!std::isfinite(norms[j])) refuseOverflow(j);
  }
  return norms;
}

}  // namespace pca
