#include "core/linear/row_summary.h"

#include "core/linear/implicit_centring.h"
#include "core/linear/spectrum.h"
#include "core/linear/squaring.h"
#include "core/linear/without_rows.h"

namespace pca {
namespace {

// Model files hold their matrices in these units, so the rule is part of the format.
Vector unitsOf(const Moments& moments) {
  const Vector norms = moments.columnNorms();
  return tabulate(moments.cols(), [&](Index j) { return unitNear(norms[j], 16); });
}

// Of a norm. Squaring starts with five digits to spare, and this uses three of them.
constexpr double kMostGrowth = 32;

// A model does not say when its scatter matrix was checked. This takes it to be when its largest norm last
// passed a power of kMostGrowth, so that slow growth over many calls is checked as often as in one.
Vector normsAtLastCheck(const Moments& moments) {
  Vector norms = moments.columnNorms();
  const double powers = std::log(largestMagnitude(norms)) / std::log(kMostGrowth);
  if (!std::isfinite(powers)) return norms;
  for (double& norm : norms) norm /= std::pow(kMostGrowth, powers - std::floor(powers));
  return norms;
}

Message incrementalAdvice() {
  return {"IncrementalPCA with ", Option{"nComponents"}, " and ", Option{"batchSize"}, " set."};
}

Message scatterAdvice() {
  return {"PCA needs several d x d matrices here. Use ", Option{"solver", "randomized"}, ", or ",
          incrementalAdvice()};
}

}  // namespace

RowSummary::RowSummary(const Context& context, Shape shape, bool centred, Growth growth, Guarded guarded,
                       Index mostComponents)
    : context_(context),
      backend_(context.backend),
      shape_(shape),
      growth_(growth),
      guarded_(guarded),
      mostComponents_(mostComponents),
      mayUseSingle_(context.precision == Precision::float32),
      moments_(shape.cols, centred),
      rounding_(shape.cols),
      units_(shape.cols, 1.0) {
  const bool staysRoot = growth == Growth::triangle || growth == Growth::keepRows || shape.rows < shape.cols;
  if (staysRoot) {
    requireRootMemory(growth == Growth::triangle ? std::min(shape.rows, 3 * shape.cols) : shape.rows);
  } else {
    requireScatterMemory();
  }
}

// These two count the model's copy and the first route to the spectrum, so that a job which cannot end is
// refused before its pass. The routes that are seldom needed ask for their own memory.
void RowSummary::requireScatterMemory() const {
  const Index d = shape_.cols;
  context_.memory.require(2 * matrixBytes(d, d) + eigensolverBytes(d, mostComponents_ + 1), scatterAdvice());
}

void RowSummary::requireRootMemory(Index rows) const {
  const Index d = shape_.cols, order = std::min(rows, d);
  // A tall root is copied to be grown or compressed, and that copy is gone before the solver starts.
  const double copyBytes = rows > d ? matrixBytes(rows, d) : 0;
  const double solverBytes =
      growth_ == Growth::triangle ? svdBytes(rows, d) : rowGramBytes(order, d, mostComponents_);
  context_.memory.require(matrixBytes(rows + order, d) + std::max(copyBytes, solverBytes),
                          {"This solver holds all the rows. For tall data use ", Option{"solver", "auto"},
                           "; otherwise ", incrementalAdvice()});
}

void RowSummary::rescale(DeviceView<double> matrix, bool isScatter, const Vector& from,
                         const Vector& to) const {
  if (matrix.rows == 0 || from == to) return;
  // Only a constant column's unit can fall, and its zeros must not meet an infinite factor.
  const Vector factors = tabulate(shape_.cols, [&](Index j) { return std::min(from[j] / to[j], 0x1p1000); });
  backend_.scale(matrix, isScatter ? std::span(factors) : std::span<const double>(), factors);
}

void RowSummary::followMoments() {
  Vector units = unitsOf(moments_);
  rescale(isScatter_ ? matrix_.view() : matrix_.rowRange(0, rootRows_), isScatter_, units_, units);
  units_ = std::move(units);
  unsquareIfOutgrown();
}

// One column alone swamps no other, as a scatter matrix's rounding is relative to each entry's own two. Nor
// do columns that are still small beside those of the guarded values.
bool RowSummary::hasOutgrown(const Vector& before) const {
  if (growth_ != Growth::scatterIfAccurate || products_ == Precision::float32) return false;
  const Vector norms = moments_.columnNorms();
  const auto countAbove = [&](double floor) {
    Index count = 0;
    for (Index j = 0; j < shape_.cols; ++j) {
      const double base = std::max(before[j], floor);
      count += base > 0 && norms[j] / kMostGrowth > base;
    }
    return count;
  };
  if (guarded_.isScaled) return countAbove(0) > 1;
  Vector live = before;
  std::erase(live, 0.0);
  if (live.empty()) return largestMagnitude(norms) > 0;
  const auto last = live.begin() + (std::clamp<Index>(guarded_.count, 1, std::ssize(live)) - 1);
  std::ranges::nth_element(live, last, std::greater{});
  return countAbove(*last) > 1;
}

bool RowSummary::staysAccurate(DeviceView<const double> scatter) const {
  return isAccurateScatter(copyOf(backend_, scatter), kLeastDoubleShare);
}

DeviceMatrix RowSummary::rootOf(DeviceView<double> scatter) const {
  const DeviceView<double> diagonal{scatter.address, scatter.rows, 1, scatter.stride + 1};
  Vector norms = toHost(backend_, diagonal).values;
  for (double& norm : norms) norm = std::sqrt(std::max(norm, 0.0));
  return toDevice(backend_, rootOfScatter(backend_, scatter, norms, choleskyNoise(shape_.cols)).rows);
}

void RowSummary::unsquareIfOutgrown() {
  if (!isScatter_ || !hasOutgrown(checkedNorms_)) return;
  checkedNorms_ = moments_.columnNorms();
  if (staysAccurate(matrix_)) return;
  matrix_ = rootOf(matrix_);
  rootRows_ = matrix_.rows;
  isScatter_ = false;
  // The new rows may be large in enough directions, so a check of them all is due at once.
  checkedAt_ = 1;
}

DeviceMatrix RowSummary::scatterOfRoot(Precision products) const {
  requireScatterMemory();
  DeviceMatrix scatter = zeros<double>(backend_, shape_.cols, shape_.cols);
  const auto root = matrix_.rowRange(0, rootRows_);
  if (rootRows_ > 0) addColumnGram(backend_, root, products, scatter);
  return scatter;
}

void RowSummary::square(Precision products) {
  if (isScatter_) return;
  matrix_ = scatterOfRoot(products);
  rootRows_ = 0;
  isScatter_ = true;
  checkedNorms_ = moments_.columnNorms();
}

void RowSummary::compress() {
  const Index d = shape_.cols;
  if (isScatter_ || rootRows_ <= d) return;
  const DeviceMatrix triangle(backend_, d, d);
  backend_.qrTriangle(matrix_.rowRange(0, rootRows_), triangle);
  backend_.copy(asBytes(triangle.view()), asBytes(matrix_.rowRange(0, d)));
  rootRows_ = d;
}

std::optional<DeviceView<double>> RowSummary::extendRoot(Index rows) {
  if (isSquaredWith(rows)) square();
  if (isScatter_) return {};
  if (growth_ != Growth::keepRows && rootRows_ >= 3 * shape_.cols) compress();
  const Index needed = rootRows_ + rows;
  if (needed > matrix_.rows) {
    const bool keepsAll = growth_ == Growth::keepRows || shape_.rows < shape_.cols;
    const bool maySquare =
        growth_ == Growth::scatter || (growth_ == Growth::scatterIfAccurate && needed <= shape_.cols);
    Index capacity =
        std::max(needed, (keepsAll || maySquare) && shape_.rows > 0 ? shape_.rows : rootRows_ * 3 / 2);
    if (maySquare) capacity = std::min(capacity, shape_.cols);
    if (maySquare && capacity == shape_.cols) {
      requireScatterMemory();
    } else {
      requireRootMemory(capacity);
    }
    DeviceMatrix larger(backend_, capacity, shape_.cols);
    if (rootRows_ > 0) {
      backend_.copy(asBytes(matrix_.rowRange(0, rootRows_)), asBytes(larger.rowRange(0, rootRows_)));
    }
    matrix_ = std::move(larger);
  }
  return matrix_.rowRange(std::exchange(rootRows_, needed), rows);
}

Vector RowSummary::decompositionUnits() const {
  const Vector norms = moments_.columnNorms();
  const double unit = unitNear(largestMagnitude(norms));
  return tabulate(shape_.cols, [&](Index j) { return guarded_.isScaled ? unitNear(norms[j]) : unit; });
}

Vector RowSummary::normsIn(const Vector& units) const {
  const Vector norms = moments_.columnNorms();
  return tabulate(shape_.cols, [&](Index j) { return norms[j] / units[j]; });
}

DeviceMatrix RowSummary::firstRows(Index most, DeviceRows x) const {
  const Index rows = std::min(most, rootRows_ + x.rows), held = std::min(rows, rootRows_);
  DeviceMatrix sample(backend_, rows, shape_.cols);
  if (held > 0) backend_.copy(asBytes(matrix_.rowRange(0, held)), asBytes(sample.rowRange(0, held)));
  if (rows > held)
    backend_.float64().centre(x.rowRange(0, rows - held), moments_.centring(reciprocals(units_)),
                              sample.rowRange(held, rows - held));
  return sample;
}

bool RowSummary::predictAccurateSquaringWith(DeviceRows x, double share) const {
  const DeviceMatrix sample = firstRows(rowsToCheck(guarded_.count), x);
  const Vector units = decompositionUnits();
  rescale(sample, false, units_, units);
  return predictAccurateSquaring(backend_, sample, normsIn(units), guarded_.count, share);
}

bool RowSummary::isAccurateScatter(DeviceView<double> scatter, double share) const {
  // This matrix, the caller's original, and the two of a pivoted Cholesky factorisation.
  context_.memory.require(bytes() + 4 * matrixBytes(shape_.cols, shape_.cols), scatterAdvice());
  const Vector units = decompositionUnits();
  rescale(scatter, true, units_, units);
  return isSquaringAccurate(backend_, scatter, normsIn(units), guarded_.count, share);
}

// Each time the rows have doubled, so that a stream whose first rows alone are alike soon speeds up.
bool RowSummary::isDueForCheck() const {
  return growth_ == Growth::scatterIfAccurate && !isScatter_ && isTall() &&
         moments_.count() >= 2 * checkedAt_;
}

// A few rows show that ordinary data can be squared. If they do not, some columns may just vary seldom, so
// all the rows are checked.
void RowSummary::squareIfAccurate(DeviceRows first, const std::function<void(DeviceView<double>)>& addTo) {
  const bool isFirstCheck = std::exchange(checkedAt_, moments_.count()) == 0;
  const auto isAccurateWithAll = [&] {
    const DeviceMatrix scatter = scatterOfRoot(products_);
    addTo(scatter);
    return isAccurateScatter(scatter, kLeastDoubleShare);
  };
  if (products_ == Precision::float32 ||
      (isFirstCheck && predictAccurateSquaringWith(first, kLeastDoubleShare)) || isAccurateWithAll())
    square();
}

void RowSummary::addCentred(const Block& block) {
  const Vector factor = reciprocals(units_);
  const Centring centring = moments_.centring(factor);
  if (const auto room = extendRoot(block.host.rows)) {
    backend_.float64().centre(block.device, centring, *room);
  } else {
    backend_.addScatter(block.device, centring, products_, matrix_);
  }
}

void RowSummary::addChosen(const Block& block, const Vector& normsBefore) {
  const CellKind kind = kindOfCells(block.host);
  if (const Index rows = choice_->rowsWanted(kind); rows > 0 && rows <= rootRows_ + block.host.rows) {
    choice_->predictFloor(firstRows(rows, block.device), units_);
  } else if (isScatter_ && choice_->wantsBound(kind, block.host.rows)) {
    choice_->boundFloor(matrix_, units_);
  }
  if (!isScatter_) square(rootRows_ > 0 ? choice_->forHeldRows(kind, normsBefore, rootRows_) : products_);
  choice_->add(block, kind, normsBefore, units_, matrix_);
}

void RowSummary::add(const Block& block) {
  const Vector normsBefore = choice_ ? moments_.columnNorms() : Vector();
  moments_.add(backend_, block);
  followMoments();
  const bool isDue = isDueForCheck();
  if ((isSquaredWith(block.host.rows) || (isDue && checkedAt_ == 0)) && std::exchange(mayUseSingle_, false) &&
      predictAccurateSquaringWith(block.device, kLeastSingleShare))
    products_ = Precision::float32;
  if (isDue) {
    squareIfAccurate(block.device, [&](DeviceView<double> scatter) {
      backend_.addScatter(block.device, moments_.centring(reciprocals(units_)), products_, scatter);
    });
  }
  choice_&& isSquaredWith(block.host.rows) ? addChosen(block, normsBefore) : addCentred(block);
}

void RowSummary::add(SparseRows x) {
  const auto forDense = [&](SparseRows rows, Index most, const auto& body) {
    forBlocks(context_, backend_, rows, 0, atMost(most), body);
  };
  const Index blockRows = backend_.blockRows(8 * shape_.cols);
  const bool maySquare = growth_ == Growth::scatterIfAccurate && rootRows_ + x.rows >= shape_.cols;
  if (!maySquare && !isSquaredWith(x.rows))
    return forDense(x, blockRows, [&](const Block& block) { add(block); });
  moments_.add(x);
  followMoments();
  const auto addTo = [&](DeviceView<double> scatter) {
    addSparseScatter(context_, x, moments_.centring(reciprocals(units_)), scatter);
  };
  if (isDueForCheck()) {
    const Index few = std::min(x.rows, rowsToCheck(guarded_.count));
    forDense(x.rowRange(0, few), few, [&](const Block& first) { squareIfAccurate(first.device, addTo); });
  }
  if (!isSquaredWith(x.rows)) return forDense(x, blockRows, [&](const Block& block) { addCentred(block); });
  square();
  addTo(matrix_);
}

void RowSummary::add(const Block& block, std::span<const double> weights) {
  moments_.add(block, weights);
  followMoments();
  const DeviceMatrix root(backend_, block.host.rows, shape_.cols);
  backend_.float64().centre(block.device, moments_.centring(reciprocals(units_)), root);
  backend_.scale(root, tabulate(root.rows, [&](Index i) { return std::sqrt(weights[i]); }), {});
  addRoot(root);
  if (!isDueForCheck()) return;
  checkedAt_ = moments_.count();
  if (isAccurateScatter(scatterOfRoot(products_), kLeastDoubleShare)) square();
}

void RowSummary::decay(double factor) {
  moments_.decay(factor);
  if (isScatter_) {
    const Vector norms = moments_.columnNorms();
    for (Index j = 0; j < shape_.cols; ++j) checkedNorms_[j] = std::min(checkedNorms_[j], norms[j]);
  }
  const auto held = isScatter_ ? matrix_.view() : matrix_.rowRange(0, rootRows_);
  if (held.rows > 0) backend_.scale(held, {}, Vector(shape_.cols, isScatter_ ? factor : std::sqrt(factor)));
}

void RowSummary::addRoot(const HostMatrix& rows, const Vector& units) {
  if (rows.rows == 0) return;
  const DeviceMatrix root = toDevice(backend_, rows);
  rescale(root, false, units, units_);
  addRoot(root);
}

void RowSummary::addRoot(DeviceView<const double> root) {
  if (const auto room = extendRoot(root.rows)) {
    backend_.copy(asBytes(root), asBytes(*room));
  } else {
    addColumnGram(backend_, root, Precision::float64, matrix_);
  }
}

void RowSummary::merge(const ModelState& other) {
  const Index d = shape_.cols;
  const Moments theirs(other, d, moments_.centred());
  const bool isFirst = moments_.count() == 0;
  Vector correction;
  if (isFirst) {
    moments_ = theirs;
  } else {
    correction = moments_.merge(theirs);
  }
  followMoments();
  rounding_.merge(other);
  if (other.has("resume.scatter")) {
    const DeviceMatrix scatter = toDevice(backend_, other.matrix("resume.scatter", d, d));
    rescale(scatter, true, unitsOf(theirs), units_);
    if (!isScatter_ && hasOutgrown(theirs.columnNorms()) && !staysAccurate(scatter)) {
      addRoot(rootOf(scatter));
    } else {
      square();
      backend_.float64().accumulate(scatter, matrix_);
    }
    if (isFirst) checkedNorms_ = normsAtLastCheck(theirs);
  } else {
    addRoot(canonicalRoot(context_, other), unitsOf(theirs));
    if (isTall()) checkedAt_ = moments_.count();
  }
  if (!isFirst) addRoot(HostMatrix(correction), Vector(d, 1.0));
}

void RowSummary::saveTo(ModelState& state, bool prefersScatter) const {
  // Far below the share at which the first rows are squared, so that any order of rows ends in the same form.
  constexpr double kLeastSavedShare = 1e-8;
  const auto saveScatter = [&](DeviceView<double> scatter) {
    backend_.mirror(scatter);
    state.set("resume.scatter", toHost(backend_, scatter));
  };
  rounding_.saveTo(state);
  if (isScatter_) return saveScatter(matrix_);
  if (prefersScatter && isTall()) {
    const DeviceMatrix scatter = scatterOfRoot(products_);
    if (isAccurateScatter(copyOf(backend_, scatter.view()), kLeastSavedShare)) return saveScatter(scatter);
  }
  state.set("resume.root", toHost(backend_, matrix_.rowRange(0, rootRows_)));
}

DeviceMatrix RowSummary::release(const Vector& divisors) {
  if (!isScatter_) matrix_.rows = rootRows_;
  rescale(matrix_, isScatter_, units_, divisors);
  rootRows_ = 0;
  return std::exchange(matrix_, {});
}

}  // namespace pca
