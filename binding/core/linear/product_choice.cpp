#include "core/linear/product_choice.h"

#include "core/linear/squaring.h"

namespace pca {
namespace {

Vector squaresAdded(const Vector& before, const Vector& after) {
  return tabulate(std::ssize(after), [&](Index j) {
    return std::max(after[j] - before[j], kEpsilon * after[j]) * (after[j] + before[j]);
  });
}

// A constant column has a divisor of 0, and counts for nothing.
Vector overDivisors(const Vector& values, const Vector& divisors) {
  return tabulate(std::ssize(values), [&](Index j) { return divisors[j] > 0 ? values[j] / divisors[j] : 0; });
}

}  // namespace

ProductChoice::ProductChoice(const Context& context, const Moments& moments, RoundingBudget& budget,
                             Terms terms)
    : backend_(context.backend),
      moments_(moments),
      budget_(budget),
      terms_(terms),
      guarded_(std::min(terms.count + 1, moments.cols())),
      rowsBefore_(moments.count()),
      deviations_(terms.isChecked ? kDeviations : deviationsOfTies(moments.cols())),
      bounded_(moments.cols()),
      predicted_(moments.cols()) {}

// Each time the rows have doubled, and only in a job that is long enough to gain.
bool ProductChoice::isDue(CellKind kind) const {
  constexpr double kLeastFlops = 1e8;
  const double rows = rowsInAll() - static_cast<double>(rowsBefore_);
  const bool mayGain =
      kind == CellKind::varied || (kind == CellKind::repeated && backend_.capabilities().hasFastIntegers);
  return mayGain && !isContent_ && moments_.count() - rowsBefore_ >= 2 * measuredAt_ &&
         rows * std::pow(moments_.cols(), 2) >= kLeastFlops;
}

Index ProductChoice::rowsWanted(CellKind kind) const {
  const Index rows = rowsToPredict(guarded_);
  return terms_.isChecked && isDue(kind) && rows < moments_.cols() ? rows : 0;
}

bool ProductChoice::wantsBound(CellKind kind, Index blockRows) const {
  // With fewer rows for each of the sketch's, the bound would cost much of what it can save.
  constexpr Index kLeastRows = 32;
  const Index sketched = sketchRows(guarded_, moments_.cols());
  // The block is not in the scatter matrix yet.
  return isDue(kind) && moments_.count() - blockRows >= 2 * sketched &&
         moments_.count() - rowsBefore_ >= kLeastRows * sketched;
}

Vector ProductChoice::divisors() const {
  const Vector norms = moments_.columnNorms();
  return terms_.isScaled ? norms : Vector(norms.size(), largestMagnitude(norms));
}

void ProductChoice::predictFloor(DeviceView<double> rows, const Vector& units) {
  backend_.scale(rows, {}, overDivisors(units, divisors()));
  setPrediction(std::sqrt(predictLeastVariance(backend_, rows, guarded_)));
  measuredAt_ = moments_.count() - rowsBefore_;
  triesIntegers_ = true;
}

void ProductChoice::boundFloor(DeviceView<double> scatter, const Vector& units) {
  const Vector by = divisors();
  const Vector factors = overDivisors(units, by), shares = overDivisors(moments_.columnNorms(), by);
  const double least =
      std::sqrt(boundLeastEigenvalue(backend_, scatter, factors, dot(shares, shares), guarded_));
  bounded_ = tabulate(scatter.cols, [&](Index j) { return least * by[j]; });
  // Rows that will be checked may be taken to go on as they began.
  if (terms_.isChecked) setPrediction(least / std::sqrt(2 * static_cast<double>(moments_.count())));
  measuredAt_ = moments_.count() - rowsBefore_;
  triesIntegers_ = true;
}

Vector ProductChoice::floors() const {
  const double root = std::sqrt(rowsInAll());
  return tabulate(moments_.cols(), [&](Index j) { return std::max(bounded_[j], predicted_[j] * root); });
}

// A last component is spread over many columns, so it is taken to meet the rounding of one a little above the
// average. A larger column may then be rounded in proportion.
void ProductChoice::setPrediction(double leastPerRow) {
  constexpr double kTypicalSquares = 1.5;
  const Vector by = divisors(), shares = overDivisors(moments_.columnNorms(), by);
  const double typical =
      std::sqrt(kTypicalSquares * dot(shares, shares) / static_cast<double>(moments_.cols()));
  predicted_ = tabulate(moments_.cols(),
                        [&](Index j) { return leastPerRow * by[j] * std::max(1.0, shares[j] / typical); });
}

bool ProductChoice::spendOnSingle(CellKind kind, const Vector& squares, Index rows) {
  if (kind != CellKind::varied || measuredAt_ == 0) return false;
  RoundingBudget after = budget_;
  after.addSingle(squares, rows);
  if (!(after.error(floors(), rowsInAll(), deviations_) <= kNarrowTolerance)) return false;
  budget_ = std::move(after);
  return true;
}

Precision ProductChoice::forHeldRows(CellKind kind, const Vector& norms, Index rows) {
  return spendOnSingle(kind, squaresAdded(Vector(norms.size()), norms), rows) ? Precision::float32
                                                                              : Precision::float64;
}

void ProductChoice::add(const Block& block, CellKind kind, const Vector& normsBefore, const Vector& units,
                        DeviceView<double> scatter) {
  const Index d = moments_.cols(), rows = block.host.rows;
  const Vector factor = reciprocals(units);
  const Centring centring = moments_.centring(factor);
  const auto tookMost = [&](const Rounding& rounding) {
    return 2 * backend_.addIntegerScatter(block.device, centring, rounding, scatter) >= rows;
  };
  if (kind == CellKind::whole && triesExact_) {
    triesExact_ = tookMost({});
    return;
  }
  const Vector squares = squaresAdded(normsBefore, moments_.columnNorms());
  const bool hasFastIntegers = backend_.capabilities().hasFastIntegers;
  if (kind != CellKind::float64 && hasFastIntegers && triesIntegers_ && measuredAt_ > 0) {
    // The largest run of a few has about so many times their mean squares.
    constexpr double kLargestRun = 1.5;
    const double perSquare =
        kLargestRun * kIntegerRunRows / static_cast<double>(rows) / std::pow(kMostIntegerNorm, 2);
    Vector mostSteps = budget_.mostSteps(floors(), rowsInAll(), deviations_), steps(d);
    bool mayFit = true;
    for (Index j = 0; j < d; ++j) {
      mayFit &= perSquare * squares[j] <= mostSteps[j] * mostSteps[j];
      mostSteps[j] *= factor[j];
    }
    if (mayFit) {
      isContent_ = triesIntegers_ =
          tookMost({mostSteps, static_cast<std::uint64_t>(moments_.count() - rows), steps});
      return budget_.addIntegers(tabulate(d, [&](Index j) { return steps[j] * units[j]; }));
    }
  }
  const bool isSingle = spendOnSingle(kind, squares, rows);
  // A prediction for a known number of rows would only come out the same again.
  isContent_ = isSingle && (!hasFastIntegers || (terms_.isChecked && terms_.rows > 0));
  backend_.addScatter(block.device, centring, isSingle ? Precision::float32 : Precision::float64, scatter);
}

}  // namespace pca
