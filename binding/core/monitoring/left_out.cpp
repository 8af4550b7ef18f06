// Taking a row out lowers the scatter matrix by a matrix of rank one. That is solved in k + 1 dimensions: the
// components, and the direction of the row's own residual.
#include "core/monitoring/left_out.h"

#include "core/host_rows.h"
#include "core/lanczos.h"
#include "core/linear/residual_spectrum.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

using Rows = std::span<const RowSample::Row* const>;

// In a unit near the largest singular value.
class Projector {
 public:
  Projector(Backend& backend, const ModelState& model) : backend_(backend) {
    const HostMatrix& components = model.components(ModelState::kAnySize);
    const Vector &values = model.row("singularValues", components.rows),
                 &whitening = model.row("whiteningFactors", components.rows);
    unit = unitNear(largestMagnitude(values));
    HostMatrix live(0, components.cols);
    for (Index i = 0; i < components.rows; ++i) {
      if (whitening[i] == 0) continue;
      live.appendRows(components.row(i));
      squares.push_back(std::pow(values[i] / unit, 2));
    }
    if (live.rows > 0) basis_ = toDevice(backend, live);
    mean_ = model.row("mean", components.cols);
    factors_ = model.scale(components.cols);
    for (double& factor : factors_) factor = 1 / factor / unit;
  }

  HostMatrix centred(HostMatrix x) const {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index j = 0; j < x.cols; ++j) x[i][j] = (x[i][j] - mean_[j]) * factors_[j];
    }
    return x;
  }

  struct Projected {
    DeviceMatrix scores, residuals;
  };

  Projected project(const HostMatrix& centred) const {
    Projected parts{{backend_, centred.rows, basis_.rows}, toDevice(backend_, centred)};
    projectOut(backend_, basis_, parts.residuals, parts.scores);
    return parts;
  }

  double unit;
  // The live components' sums of squares.
  Vector squares;

 private:
  Backend& backend_;
  DeviceMatrix basis_;
  Vector mean_, factors_;
};

// How much the other rows scatter along a row's residual, on average. It is measured on pairs of a few rows,
// taken at even steps of Q so that their order plays no part.
double scatterAlongResiduals(Backend& backend, const Projector& projector, const RowSample& sample, Rows rows,
                             const Vector& q, double weight) {
  const Index count = std::min<Index>(std::ssize(rows), std::clamp<Index>((1 << 19) / sample.cols(), 8, 192));
  if (count < 2) return 0;
  std::vector<Index> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return q[i]; });
  std::vector<const RowSample::Row*> chosen;
  for (Index i = 0; i < count; ++i)
    chosen.push_back(rows[order[(2 * i + 1) * std::ssize(rows) / (2 * count)]]);
  const DeviceMatrix residuals = projector.project(projector.centred(sample.cellsOf(chosen))).residuals;
  const HostMatrix gram = toHost(backend, product(backend, residuals, residuals, yes).view());
  double own = 0, pairs = 0;
  for (Index i = 0; i < count; ++i) {
    own += gram[i][i];
    pairs += 2 * dot(gram.row(i).first(i), gram.row(i).first(i));
  }
  return own > 0 ? (weight - 1) * pairs / static_cast<double>(count - 1) / own : 0;
}

struct Shares {
  // The row's leverage on the components that remain, and its square along the direction that is dropped.
  double leverage, residual;
};

// Of diag(squares) - c x x', where `cells` are the squares of x and the last of `squares` is the least. The
// dropped direction's value is the smallest root of the secular equation (Bunch, Nielsen and Sorensen, 1978).
Shares afterDowndate(std::span<const double> squares, std::span<const double> cells, double c) {
  const double least = squares.back();
  // The root lies so far below the least.
  double low = c * cells.back(), high = c * sum(cells), gap = high;
  for (int step = 0; step < 48; ++step) {
    gap = std::sqrt(low) * std::sqrt(high);
    double secular = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) secular += cells[i] / (squares[i] - least + gap);
    (c * secular > 1 ? low : high) = gap;
  }
  double slope = 0, first = 0, second = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const double distance = squares[i] - least + gap, term = cells[i] / distance;
    slope += term / distance;
    first += term / squares[i];
    second += term / squares[i] / distance;
  }
  return {std::max(second / first / slope / c - 1, 0.0) / c, 1 / (c * c * slope)};
}

}  // namespace

ResidualMoments addLeftOut(const Context& context, const ModelState& model, const RowSample& sample,
                           LimitSummary& summary) {
  const Projector projector(context.backend, model);
  const Index d = sample.cols(), k = std::ssize(projector.squares), count = std::ssize(sample.rows());
  const double n = model.weight(), toUnit = 1 / projector.unit;
  const ResidualVariance variance(model, Precision::float64);
  const double rounding = variance.rounding * toUnit * toUnit, expected = variance.total * toUnit * toUnit;
  if (k == 0 || !(n > 2) || !std::isnormal(rounding + expected)) return {};
  const bool hasResidual = k < d && expected > rounding;

  std::vector<const RowSample::Row*> rows;
  for (const RowSample::Row& row : sample.rows()) rows.push_back(&row);
  HostMatrix scores(0, k);
  // As it is, and with each column's `scale` from the other rows.
  Vector q, rescaled;
  const double toOwnShare = model.has("scale") ? projector.unit * projector.unit / (n - 1) : 0;
  const Index tileRows = std::min<Index>(std::max((1 << 17) / d, k), 256);
  for (Index top = 0; top < count; top += tileRows) {
    context.stopIfCancelled();
    const HostMatrix centred =
        projector.centred(sample.cellsOf(Rows(rows).subspan(top, std::min(tileRows, count - top))));
    const auto parts = projector.project(centred);
    const auto [tileScores, residuals] =
        toHostTogether(context.backend, parts.scores.view(), parts.residuals.view());
    scores.appendRows(tileScores.values);
    for (Index i = 0; i < centred.rows; ++i) {
      const auto residual = residuals.row(i), cells = centred.row(i);
      q.push_back(longDot(residual, residual));
      rescaled.push_back(toOwnShare == 0 ? q.back() : sum(tabulate(d, [&](Index j) {
        // A column that only this row varies would have been constant, and not scaled at all.
        const double left = 1 - toOwnShare * cells[j] * cells[j];
        return residual[j] * residual[j] / (left > 0.05 ? left : 1);
      })));
    }
  }
  if (!std::isfinite(sum(q) + longDot(scores.values, scores.values))) return {};
  const double background = hasResidual ? scatterAlongResiduals(context.backend, projector, sample, rows, q,
                                                                sample.weightDecomposed(n))
                                        : 0;

  ResidualMoments moments;
  std::vector<Distances> distances;
  double weight = 0, t2Before = 0, t2After = 0, qBefore = 0, qAfter = 0;
  Vector squares = projector.squares, cells(k + 1);
  squares.push_back(0);
  for (Index i = 0; i < count; ++i) {
    const double share = sample.shareOf(*rows[i]), own = sample.weightOf(*rows[i]), stretch = n / (n - own),
                 c = own * stretch;
    double leverage = 0;
    for (Index p = 0; p < k; ++p) leverage += (cells[p] = scores[i][p] * scores[i][p]) / squares[p];
    const double room = std::max(1 - c * leverage, 1e-9);
    Shares left{leverage / room, q[i]};
    // Below this, the row has no say in the fit.
    if (hasResidual && q[i] > rounding && c * leverage > 1e-7) {
      cells[k] = q[i];
      squares[k] = std::min(c * q[i] / room + background, squares[k - 1]);
      left = afterDowndate(squares, cells, c);
      left.residual *= rescaled[i] / q[i];
    }
    if (!hasResidual && k < d && room < 1e-6) summary[LimitSummary::kUnspanned] += share;
    distances.push_back({stretch * stretch * left.leverage * (n - own - 1),
                         hasResidual ? stretch * stretch * left.residual : 0, share});
    moments.add({share, std::sqrt(q[i]) * projector.unit});
    // A row that alone makes a component would decide these.
    if (room < 0.01) continue;
    t2Before += share * leverage * (n - 1);
    t2After += share * distances.back().t2;
    qBefore += share * q[i];
    qAfter += share * distances.back().q;
  }
  const double t2Ratio = t2Before > 0 ? std::max(t2After / t2Before, 1.0) : 1,
               qRatio = hasResidual && qBefore > 0 ? std::max(qAfter / qBefore, 1.0) : 1;
  for (Distances& row : distances) {
    row.t2 /= static_cast<double>(k) * t2Ratio;
    row.q /= std::max(expected, rounding) * qRatio;
    weight += row.weight;
  }
  summary.add(distances);
  summary[LimitSummary::kT2Optimism] += weight * (t2Ratio - 1) * n;
  summary[LimitSummary::kQOptimism] += weight * (qRatio - 1) * n;
  // The first rows of a stream lie too near the components that they made.
  return n >= 8 * static_cast<double>(k) ? withoutRounding(model, moments) : ResidualMoments{};
}

}  // namespace pca
